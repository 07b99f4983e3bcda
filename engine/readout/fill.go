package readout

import (
	"fmt"
	"slices"

	"deg/schema"
)

// scope is what a field is asked about: the whole text, or one row of a list.
type scope struct {
	views []view
	// subject is the text that names the row. The field that it was copied for is anchor, and needs no search.
	subject  string
	mention  schema.Span // where the subject is
	anchor   *schema.Field
	anchored *schema.Answer
	// rows holds the answers of the enclosing rows, outermost first.
	rows []*schema.Answer
}

func (t task) fill(f *schema.Field, answer *schema.Answer, in scope) error {
	if f == in.anchor {
		*answer = *in.anchored
		return nil
	}
	switch f.Mode {
	case schema.Choice, schema.YesNo, schema.Score:
		return t.decide(f, answer, in, nil)
	case schema.Labels:
		return t.label(f, answer, in)
	case schema.Extract:
		return t.extract(f, answer, in)
	case schema.Union:
		return t.union(f, answer, in)
	case schema.Object, schema.Tuple:
		return t.members(f, answer, in)
	case schema.List:
		if f.Item.Mode != schema.Generate {
			return t.list(f, answer, in)
		}
		fallthrough
	case schema.Generate:
		t.unwritten = append(t.unwritten, unwritten{f, answer, in})
		return nil
	}
	return fmt.Errorf("no readout for the mode %s", f.Mode)
}

// union decides the variant first, among those that the text could fill.
func (t task) union(f *schema.Field, answer *schema.Answer, in scope) error {
	hopeless, hope := make([]bool, len(f.Fields)), f.MayBeAbsent()
	for i, variant := range f.Fields {
		hopeless[i] = t.lacksCandidates(variant, in)
		hope = hope || !hopeless[i]
	}
	if !hope {
		hopeless = nil
	}
	if err := t.decide(f, answer, in, hopeless); err != nil || answer.NullReason != "" {
		return err
	}
	answer.Children = []*schema.Answer{{}}
	return t.fill(f.Fields[answer.Picked[0]], answer.Children[0], in)
}

// lacksCandidates reports whether a field needs a typed value or a match of which its scope has none. Matches that
// are too many to list are an error only once the field is filled.
func (j *Job) lacksCandidates(f *schema.Field, in scope) bool {
	needed := f.Fields
	switch {
	case f.MayBeAbsent():
		return false
	case f.Typed() || f.Mode == schema.Extract && f.Constraint() != nil:
		return !slices.ContainsFunc(in.views, func(v view) bool {
			spans, err := j.listedIn(f, v)
			return len(spans) > 0 || err != nil
		})
	case f.Mode == schema.Union:
		return !slices.ContainsFunc(f.Fields, func(variant *schema.Field) bool { return !j.lacksCandidates(variant, in) })
	case f.Mode == schema.List && f.MinItems > 0:
		needed = []*schema.Field{f.Item}
	case f.Mode == schema.Tuple:
		needed = needed[:min(len(needed), max(1, f.MinItems))]
	}
	return slices.ContainsFunc(needed, func(member *schema.Field) bool { return j.lacksCandidates(member, in) })
}

// members fills an object or tuple. One that may be absent is so if all that it copies is. Unless it copies every
// member, the text must also lack any mention of it.
func (t task) members(f *schema.Field, answer *schema.Answer, in scope) error {
	answer.Children = make([]*schema.Answer, len(f.Fields))
	for i := range answer.Children {
		answer.Children[i] = &schema.Answer{}
	}
	evidence := answer.Children
	fields := f.Fields
	if needsMention(f) {
		fields = append([]*schema.Field{mentionOf(f)}, fields...)
		evidence = append([]*schema.Answer{{}}, evidence...)
	}
	err := t.each(len(fields), func(t task, i int) error { return t.fill(fields[i], evidence[i], in) })
	answer.Absence, answer.Confidence = 1, 1
	for i, member := range fields {
		if copies(member) {
			answer.Absence = min(answer.Absence, evidence[i].Absence)
		}
	}
	if f.MayBeAbsent() {
		settleAbsence(f, answer)
	}
	return err
}

func needsMention(f *schema.Field) bool {
	return (f.Mode == schema.Object || f.Mode == schema.Tuple) && f.MayBeAbsent() &&
		(!copies(f) || slices.ContainsFunc(f.Fields, func(member *schema.Field) bool { return !copies(member) }))
}

// copies reports whether any of a field's value comes from spans of the text.
func copies(f *schema.Field) bool {
	switch f.Mode {
	case schema.Extract:
		return true
	case schema.List:
		return f.Item.Mode != schema.Generate
	case schema.Object, schema.Tuple:
		for _, member := range f.Fields {
			if copies(member) {
				return true
			}
		}
	}
	return false
}

// mentionOf is a field for the words of the text that speak of f.
func mentionOf(f *schema.Field) *schema.Field {
	return &schema.Field{
		Pointer: f.Pointer, Mode: schema.Extract, Name: f.Name, Description: f.Description,
		MaxLength: schema.Unbounded, MaxTokens: schema.Unbounded,
	}
}

// settleAbsence takes an answer's confidence given that there is a value, and weighs it with its Absence.
func settleAbsence(f *schema.Field, answer *schema.Answer) {
	if answer.Absence > 0.5 && f.MayBeAbsent() {
		answer.NullReason, answer.Confidence = schema.NotInText, answer.Absence
		return
	}
	answer.LikelyAbsent = answer.Absence > 0.5
	answer.Confidence *= 1 - answer.Absence
}
