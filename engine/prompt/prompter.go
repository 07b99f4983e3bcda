package prompt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"deg/engine/tokenizer"
	"deg/schema"
)

// Prompter is a format bound to a tokenizer. It is safe for concurrent use.
type Prompter struct {
	*Format
	Tokenizer *tokenizer.Tokenizer

	PrefixTokens, BlankTokens, EndTokens []int32
	Spans, Rows                          Pointer

	labels    []label
	decisions *lru.Cache[[sha256.Size]byte, *Decision]
	choices   *lru.Cache[[sha256.Size]byte, *Choices]
}

// Pointer is a Pointing with its tokens.
type Pointer struct {
	*Pointing
	StopTokens, NothingTokens, BetweenTokens []int32
}

type label struct {
	text  string
	token int32
}

// New binds a format, and fails if the tokenizer cannot spell it.
func New(format *Format, t *tokenizer.Tokenizer) (*Prompter, error) {
	p := &Prompter{Format: format, Tokenizer: t}
	var err error
	p.decisions, err = lru.New[[sha256.Size]byte, *Decision](1024)
	if err == nil {
		p.choices, err = lru.New[[sha256.Size]byte, *Choices](1024)
	}
	render := func(template string) (tokens []int32) {
		if err == nil {
			tokens, err = p.Render(template, "context", format.Blank)
		}
		return tokens
	}
	p.PrefixTokens, p.BlankTokens = render(format.Prefix), render(format.Context)
	p.EndTokens = render(strings.Join(format.Generate.Ends, ""))
	for pointer, pointing := range map[*Pointer]*Pointing{&p.Spans: &format.Extract, &p.Rows: &format.List} {
		*pointer = Pointer{Pointing: pointing, BetweenTokens: render(pointing.Between)}
		for _, stop := range pointing.Stops {
			if tokens := render(stop); len(tokens) == 1 {
				pointer.StopTokens = append(pointer.StopTokens, tokens[0])
			}
		}
		for _, nothing := range pointing.Nothing {
			if tokens := render(nothing); len(tokens) > 0 {
				pointer.NothingTokens = append(pointer.NothingTokens, tokens[0])
			}
		}
		if err == nil && (len(pointer.StopTokens) == 0 || len(pointer.NothingTokens) == 0) {
			err = fmt.Errorf("the prompt format %s has no way to end a span in this model's vocabulary", format.Name)
		}
	}
	for _, prompt := range []string{format.Choice.Prompt, format.Choice.Lettered, format.Extract.Prompt, format.Generate.Prompt} {
		render(prompt) // a missing control token should stop the start, not each request
	}
	if err == nil && (format.Reach < 64 || min(format.Extract.Starts, format.List.Starts) < 1) {
		err = fmt.Errorf("the prompt format %s needs a reach of 64 or more, and starts of 1 or more", format.Name)
	}
	for i := 0; i < 27*26 && len(p.labels) < format.Letters.Most; i++ {
		text := string(rune('A' + i%26))
		if i >= 26 {
			text = string(rune('A'+i/26-1)) + text
		}
		if tokens := render(text); len(tokens) == 1 {
			p.labels = append(p.labels, label{text, tokens[0]})
		}
	}
	return p, err
}

// ContextTokens encodes a context.
func (p *Prompter) ContextTokens(text string) ([]int32, error) {
	return p.Render(p.Context, "context", text)
}

// ask renders one of a field's prompts, narrowed to a list's row if there is a subject.
func (p *Prompter) ask(prompt string, a *Asking, f *schema.Field, subject string, pairs ...string) ([]int32, error) {
	name, description := strings.TrimSpace(f.Name), strings.TrimSpace(f.Description)
	template, opening := a.Described, a.Opening
	switch {
	case description == "" && name == "":
		template, opening = cmp.Or(a.Unnamed, "What is the answer?"), a.AskedOpening
	case description == "":
		template = a.Named
	case strings.Contains(description, "?") || name == "":
		template, opening = a.Asked, a.AskedOpening
	}
	question := expand(template, "name", name, "description", description)
	if subject != "" {
		question = expand(p.About, "subject", subject, "question", question)
	}
	return p.Render(prompt, append(pairs, "question", question, "opening", expand(opening, "name", name))...)
}

// Ask gives the prompt after which a field's span follows.
func (p *Prompter) Ask(a *Asking, f *schema.Field, subject string) ([]int32, error) {
	return p.ask(a.Prompt, a, f, subject)
}

// Write gives the prompt after which a field's text is generated.
func (p *Prompter) Write(f *schema.Field, subject string, answers []string) ([]int32, error) {
	return p.ask(p.Generate.Prompt, &p.Generate.Asking, f, subject, "answers", strings.Join(answers, ""))
}

// ItemOpening starts an item of a generated list.
func (p *Prompter) ItemOpening(number int) string {
	return expand(p.Generate.Item, "number", strconv.Itoa(number))
}

// AnswerLine words an answer for Write. A field with no name goes by its description.
func (p *Prompter) AnswerLine(f *schema.Field, value string) string {
	return expand(p.Generate.Answer, "name", cmp.Or(strings.TrimSpace(f.Name), f.Description), "value", value)
}
