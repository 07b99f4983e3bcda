package prompt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

var controlToken = regexp.MustCompile(`<\|[a-z_]+\|>|</?think>`)

// expand fills a template from pairs of names and values. Values are never searched for more placeholders.
func expand(template string, pairs ...string) string {
	var out strings.Builder
next:
	for {
		before, rest, found := strings.Cut(template, "{")
		if out.WriteString(before); !found {
			return out.String()
		}
		for i := 0; i < len(pairs); i += 2 {
			if after, ok := strings.CutPrefix(rest, pairs[i]); ok {
				if template, ok = strings.CutPrefix(after, "}"); ok {
					out.WriteString(pairs[i+1])
					continue next
				} else if template, ok = strings.CutPrefix(after, "|json}"); ok {
					out.WriteString(escaped(pairs[i+1]))
					continue next
				}
			}
		}
		out.WriteByte('{')
		template = rest
	}
}

func escaped(s string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return string(quoted.Bytes()[1 : quoted.Len()-2])
}

// Render expands and encodes a template. Control tokens are found before any value goes in.
func (p *Prompter) Render(template string, pairs ...string) (tokens []int32, err error) {
	for template != "" {
		at := controlToken.FindStringIndex(template)
		if at == nil {
			at = []int{len(template), len(template)}
		}
		text, err := p.Tokenizer.Encode(expand(template[:at[0]], pairs...))
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, text...)
		if name := template[at[0]:at[1]]; name != "" {
			control, ok := p.Tokenizer.Control(name)
			if !ok {
				return nil, fmt.Errorf("the prompt format %s needs the token %s, which this model lacks; choose another with --format", p.Name, name)
			}
			tokens = append(tokens, control)
		}
		template = template[at[1]:]
	}
	return tokens, nil
}
