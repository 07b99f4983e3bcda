package prompt

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"deg/schema"
)

// Decision is a field's question and outcomes as tokens. Its order is canonical, so the schema's has no effect.
type Decision struct {
	Prompt   []int32
	Outcomes []Outcome
	// Contrast and Temperature are as in Deciding.
	Contrast, Temperature float64
	// Apart says that each outcome is judged on its own, not against the others.
	Apart bool
	// Tokens bounds how many tokens reading the decision takes, and Longest how many are on one path.
	Tokens, Longest int
	// Blank keeps the outcomes' scores after a blank context, once a request has worked them out.
	Blank atomic.Pointer[[]float64]
}

// Outcome is one way to answer.
type Outcome struct {
	Tokens []int32
	Bias   float64
}

// outcome is an option as the model will see it.
type outcome struct {
	label, description string
	bias               float64
}

// Canonical gives the indexes of a field's options in an order that the schema's has no effect on, and whether
// absence is one more outcome.
func Canonical(f *schema.Field) (order []int, absent bool) {
	order = make([]int, len(f.Options))
	for i := range order {
		order[i] = i
	}
	switch f.Mode {
	case schema.YesNo:
		slices.Reverse(order)
	case schema.Score:
	default:
		slices.SortFunc(order, func(i, j int) int {
			return cmp.Or(strings.Compare(f.Options[i].Label, f.Options[j].Label), strings.Compare(f.Options[i].Value, f.Options[j].Value))
		})
	}
	return order, f.MayBeAbsent() && f.Mode != schema.Labels
}

// digest stands for all that goes into a field's wording.
func digest(f *schema.Field, order []int, absent bool, subject string) [sha256.Size]byte {
	key := make([]byte, 0, 2048)
	add := func(parts ...string) {
		for _, part := range parts {
			key = append(binary.AppendUvarint(key, uint64(len(part))), part...)
		}
	}
	add(string(f.Mode), f.Name, f.Description, subject, strconv.FormatBool(absent))
	for _, i := range order {
		add(f.Options[i].Label, f.Options[i].Description)
	}
	return sha256.Sum256(key)
}

// mostCachedTokens bounds one cached decision, and so the memory that callers can make the caches hold.
const mostCachedTokens = 1 << 14

// Decide gives a field's decision, and for each outcome its index among the field's options. Absence comes after
// those.
func (p *Prompter) Decide(f *schema.Field, subject string) (*Decision, []int, error) {
	order, absent := Canonical(f)
	hash := digest(f, order, absent, subject)
	d, known := p.decisions.Get(hash)
	if !known {
		var err error
		if d, err = p.decision(f, subject, order, absent); err != nil {
			return nil, nil, err
		}
		if d.Tokens <= mostCachedTokens {
			p.decisions.Add(hash, d)
		}
	}
	if absent {
		order = append(order, len(f.Options))
	}
	return d, order, nil
}

func (p *Prompter) decision(f *schema.Field, subject string, order []int, absent bool) (d *Decision, err error) {
	kind := cmp.Or(map[schema.Mode]*Deciding{schema.YesNo: &p.YesNo, schema.Score: &p.Score, schema.Labels: &p.Labels}[f.Mode], &p.Choice)
	flag := f.Mode == schema.YesNo && p.Flag.Prompt != "" && strings.TrimSpace(f.Name) != "" && strings.TrimSpace(f.Description) == "" &&
		!slices.ContainsFunc(f.Options, func(o schema.Option) bool { return o.Description != "" })
	if flag {
		kind = &p.Flag
	}
	lettered := kind.Lettered != "" && len(order)+count(absent) <= len(p.labels)
	var outcomes []outcome
	for place, i := range order {
		o := outcome{label: f.Options[i].Label, description: strings.TrimSpace(f.Options[i].Description)}
		switch {
		case flag && o.label == "true":
			o.label, o.bias = strings.TrimPrefix(f.Name, "is "), kind.Bias
		case f.Mode == schema.YesNo && o.label == "true" && lettered:
			o = outcome{"yes", cmp.Or(o.description, p.Letters.YesMeans), 0}
		case f.Mode == schema.YesNo && lettered:
			o = outcome{"no", cmp.Or(o.description, p.Letters.NoMeans), 0}
		case f.Mode == schema.YesNo && o.label == "true":
			o.label, o.bias = p.Yes, kind.Bias
		case f.Mode == schema.YesNo:
			o.label = p.No
		case f.Mode == schema.Score && lettered:
			o.label = expand(p.Letters.Level, "index", strconv.Itoa(place), "value", o.label)
		case f.Mode == schema.Labels:
			o.bias = kind.Bias
		}
		outcomes = append(outcomes, o)
	}
	if absent {
		outcomes = append(outcomes, outcome{label: p.Absent, bias: p.Choice.Bias})
	}
	if lettered {
		d, err = p.lettered(kind, f, subject, outcomes)
	} else {
		d, err = p.spelled(kind, f, subject, outcomes)
	}
	if err != nil {
		return nil, err
	}
	if flag {
		d.Outcomes[1].Tokens, d.Apart = nil, true // false is what true has to beat, at a score of 0
	}
	d.Tokens = len(d.Prompt)
	for _, o := range d.Outcomes {
		d.Tokens, d.Longest = d.Tokens+max(0, len(o.Tokens)-1), max(d.Longest, len(d.Prompt)+len(o.Tokens))
	}
	return d, nil
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p *Prompter) lettered(kind *Deciding, f *schema.Field, subject string, outcomes []outcome) (d *Decision, err error) {
	d = &Decision{Temperature: 1}
	var lines, labels []string
	for i, o := range outcomes {
		line := p.Letters.Line
		if o.description != "" {
			line = p.Letters.Glossed
		}
		lines = append(lines, expand(line, "label", p.labels[i].text, "option", o.label, "description", o.description))
		labels = append(labels, p.labels[i].text)
		d.Outcomes = append(d.Outcomes, Outcome{Tokens: []int32{p.labels[i].token}})
	}
	noun := "letter"
	if len(outcomes) > 26 {
		noun = "label"
	}
	asking := kind.Asking
	asking.Asked, asking.Described = "{description}", "{description}"
	d.Prompt, err = p.ask(kind.Lettered, &asking, f, subject, "noun", noun,
		"options", strings.Join(lines, p.Letters.Separator), "labels", strings.Join(labels, ", "))
	return d, err
}

func (p *Prompter) spelled(kind *Deciding, f *schema.Field, subject string, outcomes []outcome) (d *Decision, err error) {
	d = &Decision{Contrast: kind.Contrast, Temperature: kind.Temperature, Apart: f.Mode == schema.Labels}
	asked := *f
	asked.Description = takeLegend(f.Description, outcomes)
	meanings, uses := "", map[string]int{}
	for _, o := range outcomes {
		uses[o.description]++
	}
	for _, o := range outcomes {
		template := kind.Answer
		if o.description != "" && uses[o.description] > 1 && !strings.Contains(kind.Glossed, "{option") {
			o.description = words(o.label) + ": " + o.description // or the outcomes would always tie
		}
		if o.description != "" {
			template = kind.Glossed
			if !strings.Contains(template, "{description") { // the question then has to say what the outcome means
				meanings += " " + o.label + ": " + strings.TrimRight(o.description, ".") + "."
			}
		}
		tokens, err := p.Render(template, "option", words(o.label), "description", strings.TrimRight(o.description, "."))
		if err == nil && len(tokens) == 0 {
			tokens, err = p.Render(kind.Answer, "option", "empty") // an outcome needs a token to be scored by
		}
		if err != nil {
			return nil, err
		}
		d.Outcomes = append(d.Outcomes, Outcome{tokens, o.bias})
	}
	template := strings.Replace(kind.Prompt, "{question}", "{question}{meanings}", 1)
	d.Prompt, err = p.ask(template, &kind.Asking, &asked, subject, "meanings", meanings)
	return d, err
}
