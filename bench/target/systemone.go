package target

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"deg/schema"
)

// Question is one of SystemOne's.
type Question struct {
	// Type is "noul", "choice" or "score".
	Type         string `json:"type"`
	Instructions any    `json:"instructions,omitempty"`
	Criteria     any    `json:"criteria,omitempty"`
}

// Answers is SystemOne's reply.
type Answers struct {
	Model   string
	Answers map[string]json.RawMessage
	Took    time.Duration `json:"-"`
}

// Ask sends a state, which is a string or any JSON, with questions by id.
func Ask(ctx context.Context, s Server, model string, state any, questions Members) (Answers, error) {
	var body struct {
		Answers
		// Hosted Clef wraps the reply.
		Result *Answers
	}
	took, err := call(ctx, s, systemOneRoute, withModel(object{"state": state, "questions": questions}, model), &body)
	answers := cmp.Or(body.Result, &body.Answers)
	answers.Took = took
	return *answers, err
}

// Distribution gives an answer's probabilities in the order of keys. A noul has two keys, no and then yes. It gives
// nil if an outcome is missing or extra, a value is outside 0 to 1, or the sum is further than tolerance from 1.
func Distribution(answer json.RawMessage, questionType string, keys []string, tolerance float64) []float64 {
	var a struct {
		Type          string
		Noul          *float64
		Probabilities map[string]*float64
	}
	if json.Unmarshal(answer, &a) != nil || a.Type != "" && a.Type != questionType {
		return nil
	}
	if questionType == "noul" && a.Noul != nil {
		// Rounding keeps 1 - 0.9 from falling short of a floor of 0.1.
		no, _ := strconv.ParseFloat(strconv.FormatFloat(1-*a.Noul, 'f', 12, 64), 64)
		a.Probabilities = map[string]*float64{keys[0]: &no, keys[1]: a.Noul}
	}
	distribution, sum := make([]float64, len(keys)), 0.0
	for i, key := range keys {
		p := a.Probabilities[key]
		if p == nil || *p < 0 || *p > 1 {
			return nil
		}
		distribution[i], sum = *p, sum+*p
	}
	const slack = 1e-9 // of adding decimals in binary
	if len(a.Probabilities) != len(keys) || max(sum-1, 1-sum) > tolerance+slack {
		return nil
	}
	return distribution
}

// SystemOne asks a question for each field, and supports schemas whose fields are all decided.
func SystemOne(s Server, model string) System {
	return func(ctx context.Context, text string, source json.RawMessage) (Reply, error) {
		plan, err := schema.Compile(source)
		if err != nil {
			return Reply{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
		}
		var form form
		value, err := form.add(plan.Root)
		if err != nil {
			return Reply{}, err
		}
		answers, err := Ask(ctx, s, model, text, form.questions)
		if err != nil {
			return Reply{}, err
		}
		reply := Reply{Model: answers.Model, Took: answers.Took}
		for i, field := range form.fields {
			const rounding = 0.05 // what jevcompat allows
			p := Distribution(answers.Answers[form.questions[i].Key], field.questionType, field.keys, rounding)
			if p == nil {
				return Reply{}, fmt.Errorf("%w: the answer for %q is missing or malformed", ErrRefused, field.Pointer)
			}
			picked := slices.Index(p, slices.Max(p))
			if picked < len(field.Options) {
				field.value = json.RawMessage(field.Options[picked].Value)
			}
			reply.Entries = append(reply.Entries, schema.Entry{Pointer: field.Pointer, Confidence: p[picked]})
		}
		reply.Value, err = json.Marshal(value())
		return reply, err
	}
}

// form is a plan's fields as questions.
type form struct {
	questions Members
	fields    []*asked
}

type asked struct {
	*schema.Field
	questionType string
	keys         []string
	// value is nil where the field was found absent.
	value any
}

// add gives what makes the field's value once the answers are in.
func (form *form) add(f *schema.Field) (func() any, error) {
	switch f.Mode {
	case schema.Choice, schema.YesNo, schema.Score:
		question, keys := questionFor(f)
		field := &asked{Field: f, questionType: question.Type, keys: keys}
		form.questions = append(form.questions, Member{"q" + strconv.Itoa(len(form.fields)), question})
		form.fields = append(form.fields, field)
		return func() any { return field.value }, nil
	case schema.Object:
		children := make([]func() any, len(f.Fields))
		for i, child := range f.Fields {
			var err error
			if children[i], err = form.add(child); err != nil {
				return nil, err
			}
		}
		return func() any { return membersOf(f, func(i int) any { return children[i]() }) }, nil
	}
	return nil, fmt.Errorf("%w: SystemOne only decides, and %q is not an enum, a boolean or a small integer", ErrUnsupported, f.Pointer)
}

// membersOf makes an object of its fields' values, and leaves out an absent one that may not be null.
func membersOf(f *schema.Field, value func(index int) any) Members {
	members := Members{}
	for i, child := range f.Fields {
		if v := value(i); v != nil || child.Nullable || !child.Optional {
			members = append(members, Member{child.Key, v})
		}
	}
	return members
}

func questionFor(f *schema.Field) (q Question, keys []string) {
	const mostLevels = 10
	q.Instructions = cmp.Or(strings.TrimSpace(f.Description), f.Name, "Which applies?")
	if f.Mode == schema.Score && !f.MayBeAbsent() && len(f.Options) <= mostLevels {
		var levels []string
		for i, o := range f.Options {
			levels, keys = append(levels, cmp.Or(o.Description, o.Label)), append(keys, strconv.Itoa(i))
		}
		q.Type, q.Criteria = "score", levels
		return q, keys
	}
	var criteria Members
	for _, o := range f.Options {
		criteria, keys = append(criteria, Member{Key: o.Key}), append(keys, o.Key)
		if o.Description != "" {
			criteria[len(criteria)-1].Value = o.Description
		}
	}
	if f.MayBeAbsent() {
		criteria, keys = append(criteria, Member{"null", "The text does not say."}), append(keys, "null")
	}
	if q.Type, q.Criteria = "choice", criteria; f.Mode == schema.YesNo && !f.MayBeAbsent() {
		q.Type = "noul"
	}
	return q, keys
}
