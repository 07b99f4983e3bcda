package prompt

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"deg/schema"
)

// What follows words the branches of a model with trained heads. Released tuned models were trained on exactly these
// tokens, so a change here needs a new version of their format.

// Question gives the branch after which heads answer a field. The subject comes last, so a list's rows share the rest.
func (p *Prompter) Question(name, description, subject string) ([]int32, error) {
	name, description = strings.TrimSpace(name), strings.TrimSpace(description)
	asked := name == "" || strings.Contains(description, "?")
	text := description + "\n" + name
	switch {
	case asked && subject == "":
		text = description + " A"
	case asked:
		text = description + "\n" + subject
	case description == "":
		text = name
	}
	if !asked && subject != "" {
		text += " of " + subject
	}
	return p.Tokenizer.Encode("\n\nQ: " + text + ":")
}

// FieldKey names a field's question whatever the order of its options, for a model that is specialised to it.
func FieldKey(f *schema.Field) string {
	order, absent := Canonical(f)
	hash := digest(f, order, absent && f.Options != nil, f.Pointer+"\x00"+string(f.Kind))
	return hex.EncodeToString(hash[:8])
}

// Choices is a decision's outcomes as heads see them, in the canonical order and with absence last.
type Choices struct {
	// Key is equal for equal choices.
	Key [sha256.Size]byte
	// Description is what is left of the field's once any legend has gone to the outcomes.
	Description string
	Outcomes    []Choice
	// Branching is false for a plain yes or no, which the question's own branch answers.
	Branching bool
	// Listed holds the tokens whose logits after the question speak for some outcome.
	Listed []int32
}

// Choice is one outcome.
type Choice struct {
	Label, Description string
	// Branch follows the question. Without its last token it is the outcome's text.
	Branch []int32
	// Spelled holds indexes into Listed: of the label's first token, of all its tokens, and of the description's.
	Spelled [3][]int
}

// Text is the outcome without the mark that ends its branch.
func (c *Choice) Text() []int32 { return c.Branch[:len(c.Branch)-1] }

// Choices gives a field's outcomes, and for each its index among the field's options. Absence comes after those.
func (p *Prompter) Choices(f *schema.Field) (c *Choices, order []int, err error) {
	order, absent := Canonical(f)
	hash := digest(f, order, absent, "")
	c, known := p.choices.Get(hash)
	if !known {
		if c, err = p.newChoices(f, order, absent); err != nil {
			return nil, nil, err
		}
		tokens := 0
		for _, o := range c.Outcomes {
			tokens += len(o.Branch)
		}
		if c.Key = hash; tokens <= mostCachedTokens {
			p.choices.Add(hash, c)
		}
	}
	if absent {
		order = append(order, len(f.Options))
	}
	return c, order, nil
}

func (p *Prompter) newChoices(f *schema.Field, order []int, absent bool) (_ *Choices, err error) {
	const mostSpelled = 12
	c := &Choices{Branching: f.Mode != schema.YesNo}
	var outcomes []outcome
	for _, i := range order {
		outcomes = append(outcomes, outcome{label: f.Options[i].Label, description: strings.TrimSpace(f.Options[i].Description)})
	}
	if c.Description = takeLegend(f.Description, outcomes); absent {
		outcomes = append(outcomes, outcome{label: "not stated"})
	}
	encode := func(text string) (tokens []int32) {
		if err == nil {
			tokens, err = p.Tokenizer.Encode(text)
		}
		return tokens
	}
	places := map[int32]int{}
	list := func(tokens []int32) (indexes []int) {
		for _, token := range tokens[:min(len(tokens), mostSpelled)] {
			if _, known := places[token]; !known {
				places[token], c.Listed = len(c.Listed), append(c.Listed, token)
			}
			indexes = append(indexes, places[token])
		}
		return indexes
	}
	end := encode("\n")
	for _, o := range outcomes {
		choice := Choice{Label: cmp.Or(words(o.label), "empty"), Description: strings.TrimRight(o.description, ".")}
		if f.Mode == schema.YesNo {
			choice.Label = cmp.Or(map[string]string{"true": "Yes", "false": "No"}[o.label], o.label)
		}
		label := encode(" " + choice.Label)
		choice.Branch, choice.Spelled = label, [3][]int{list(label[:min(1, len(label))]), list(label), list(label)}
		if choice.Description != "" {
			gloss := encode(" " + choice.Description)
			choice.Branch, choice.Spelled[2], c.Branching = slices.Concat(label, encode(":"), gloss), list(gloss), true
		}
		choice.Branch = slices.Concat(choice.Branch, end)
		c.Outcomes = append(c.Outcomes, choice)
	}
	return c, err
}

// ContextStarts gives, for each of a context's tokens, the byte of the text at which it starts. The tokens of the
// format's frame start at either end.
func (p *Prompter) ContextStarts(text string) ([]int, error) {
	before, _, found := strings.Cut(p.Context, "{context")
	if !found || controlToken.MatchString(p.Context) {
		return nil, fmt.Errorf("the prompt format %s cannot serve a trained model: its context needs a {context} and no control tokens", p.Name)
	}
	_, offsets, err := p.Tokenizer.EncodeOffsets(expand(p.Context, "context", text))
	quoted, starts := strings.Contains(p.Context, "{context|json}"), make([]int, len(offsets))
	at, rendered := 0, len(before)
	for i, offset := range offsets {
		for at < len(text) {
			r, size := utf8.DecodeRuneInString(text[at:])
			width := size
			if quoted && (r < ' ' || r == '"' || r == '\\' || r == '\u2028' || r == '\u2029') {
				width = len(escaped(string(r)))
			}
			if rendered+width > offset.Start {
				break
			}
			at, rendered = at+size, rendered+width
		}
		starts[i] = at
	}
	return starts, err
}
