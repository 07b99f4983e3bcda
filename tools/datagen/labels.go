package datagen

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

// label is a top-level field on its way into a record.
type label struct {
	field *schema.Field
	// property is the field's schema, where a teacher and not the user wrote it.
	property teacher.Object

	answer *schema.Answer
	gold   json.RawMessage
	// gaps are the places in gold that say the text has nothing: nulls and empty lists.
	gaps []schema.Entry
	soft map[string]float64
	// err is the reason for leaving the field out.
	err error
}

func newLabel(name string, property teacher.Object) (*label, error) {
	plan, err := schema.Compile(teacher.JSON(objectOf(object(name, property))))
	if err != nil {
		return nil, because(badDraft, "deg cannot fill the field: %q", err)
	}
	return &label{field: plan.Root.Fields[0], property: property}, nil
}

// set makes what a teacher wrote the label's gold value.
func (l *label) set(r reader, said json.RawMessage) (err error) {
	if l.answer, err = r.read(l.field, said); err != nil {
		return err
	}
	filled, err := r.gold(l.field, l.answer)
	if err != nil {
		return err
	}
	if l.gold = filled.Value; l.field.Mode == schema.Generate {
		l.gold = teacher.JSON(object("references", []string{l.answer.Text}))
	}
	l.gaps = slices.DeleteFunc(slices.Clone(filled.Entries), func(e schema.Entry) bool {
		hasRows := func(row schema.Entry) bool { return strings.HasPrefix(row.Pointer, e.Pointer+"/") }
		return e.NullReason == "" && (e.Field.Mode != schema.List || slices.ContainsFunc(filled.Entries, hasRows))
	})
	return nil
}

func (l *label) empty() bool { return len(l.gaps) > 0 && l.gaps[0].Pointer == "" }

// sift counts and leaves out the labels that have a reason.
func (a *attempt) sift(labels []*label) []*label {
	return slices.DeleteFunc(labels, func(l *label) bool {
		if l.err != nil {
			a.dropField(l.err)
		}
		return l.err != nil
	})
}

// The two fills are worded apart, so that a mistake is less likely to be made twice.
const (
	firstFill = "Fill in each field from the text. Unless a field lists its values or asks for your own words, its value is " +
		"a quotation: copy the shortest run of the text's words that answers it, letter for letter. Give null, or an empty " +
		"list, where the text does not say. Lists follow the text's order and leave nothing out."
	secondFill = "You are auditing a document. Take the questions in reply_schema one at a time, and look for the place in the " +
		"text that settles each. Where choices are offered, choose. Otherwise cite just the words that give the answer, " +
		"with their spelling unchanged, and cite every item that belongs in a list. Use no outside knowledge and do not " +
		"guess: a question that the document leaves open gets null, and a list with no items stays empty."
)

// fill has a teacher fill the labels' fields, which it sees in a fresh order.
func (a *attempt) fill(c *teacher.Client, instructions string, r reader, labels []*label) (said map[string]json.RawMessage, err error) {
	var decided, written teacher.Object
	for _, l := range shuffled(a.random, labels) {
		if shape := replyShape(l.field, a.random); l.field.Mode == schema.Generate {
			written = written.With(l.field.Key, shape)
		} else {
			decided = decided.With(l.field.Key, shape)
		}
	}
	material := object("text", r.text.String())
	if a.plan != nil && question(a.plan.Root) != "" {
		material = material.With("about_the_fields", question(a.plan.Root))
	}
	// Generated fields come last, as in the engine, so that they can rely on the others.
	err = a.ask(c, teacher.Prompt{Task: "fill", Instructions: instructions, Material: material, Shape: objectOf(append(decided, written...))}, &said)
	return said, err
}

// firstReading sets the labels from the author's fill.
func (a *attempt) firstReading(r reader, labels []*label) error {
	said, err := a.fill(a.author(), firstFill, r, labels)
	if err != nil {
		return err
	}
	for _, l := range labels {
		l.err = l.set(r, said[l.field.Key])
	}
	return nil
}

// crossCheck keeps the labels that a second, blind fill agrees with, and whose nulls then stand a further check.
func (a *attempt) crossCheck(r reader, labels []*label) ([]*label, error) {
	if labels = a.sift(labels); len(labels) == 0 {
		return nil, nil
	}
	said, err := a.fill(a.checker(), secondFill, r, labels)
	if err != nil {
		return nil, err
	}
	for _, l := range labels {
		var second *schema.Answer
		if second, l.err = r.read(l.field, said[l.field.Key]); l.err == nil && identity(l.field, second) != identity(l.field, l.answer) {
			l.err = because(fillsDisagree, "%q was %.80q, then %.80q", l.field.Pointer, l.gold, said[l.field.Key])
		}
	}
	labels = a.sift(labels)
	if err := a.recheckGaps(r, labels); err != nil {
		return nil, err
	}
	labels = a.sift(labels)
	for _, l := range labels {
		if l.err = a.consultVoters(r.text.String(), l); l.err != nil && !errors.Is(l.err, votersDisagree) {
			return nil, l.err
		}
	}
	return a.sift(labels), nil
}

// recheckGaps asks about agreed nulls by themselves, since two fills easily overlook the same thing.
func (a *attempt) recheckGaps(r reader, labels []*label) error {
	var values, questions, shape teacher.Object
	var owners []*label
	for _, l := range labels {
		for _, gap := range l.gaps {
			name := fmt.Sprint("q", len(owners)+1)
			questions = questions.With(name, object("place", l.field.Pointer+gap.Pointer, "question", question(gap.Field)))
			shape, owners = shape.With(name, typed("boolean", "")), append(owners, l)
		}
		if len(l.gaps) > 0 && !l.empty() {
			values = values.With(l.field.Key, l.gold)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	var answered map[string]*bool
	if err := a.ask(a.checker(), teacher.Prompt{
		Task: "recheck", Material: object("text", r.text.String(), "values", values, "questions", questions), Shape: objectOf(shape),
		Instructions: "Search the text closely for an answer to each question. Give true if the text answers it, in any words, and " +
			"false if it does not. Where a question's place leads into values, the question is about that row or object alone.",
	}, &answered); err != nil {
		return err
	}
	for i, l := range owners {
		if verdict := answered[shape[i].Key]; verdict == nil {
			return because(teacher.Malformed, "the check of the nulls left out %q", l.field.Pointer)
		} else if *verdict {
			l.err = because(nullRefuted, "on a closer look the text does answer %q", l.field.Pointer)
		}
	}
	return nil
}

// consultVoters puts to the SystemOne servers what they can answer: a decision, or whether a field is absent.
func (a *attempt) consultVoters(text string, l *label) (err error) {
	switch {
	case len(a.voters) == 0:
	case l.empty():
		_, err = a.poll(a.voters, teacher.Ballot{
			Text: text, Question: "Does the text give an answer to the following? " + question(l.field), Kind: teacher.YesNo, Options: noAndYes,
		}, 0)
	case ballotKinds[l.field.Mode] != "":
		err = a.confirm(a.voters, text, l)
	}
	return err
}
