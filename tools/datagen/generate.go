package datagen

import (
	"fmt"
	"slices"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

const maxGenerateLength = 10000

// writing is a kind of generated field.
type writing struct {
	name     string
	wordings []string
	lengths  []int
}

var writings = []writing{
	{"summary", []string{"Summarise the text.", "What does the text say, in brief?", "A short summary for someone who will not read it."}, []int{160, 300, 600}},
	{"title", []string{"A title for the text.", "Write a headline that states the main point."}, []int{60, 80, 120}},
	{"reply", []string{"Write a courteous reply to the author.", "Draft a short answer to this text, promising nothing that it does not support."}, []int{240, 400, 600}},
	{"action_items", []string{"What should be done next? One action a line.", "List the follow-up steps that the text calls for, or say that there are none."}, []int{200, 400}},
	{"key_points", []string{"The main points, one a line.", "What should a reader remember?"}, []int{240, 480}},
	{"subject_line", []string{"A subject line for an email that forwards this text."}, []int{50, 80}},
	{"plain_words", []string{"Explain the text in plain words to a newcomer."}, []int{300, 500}},
	{"follow_up_question", []string{"Ask the most useful question that the text leaves open."}, []int{120, 200}},
	{"topic", []string{"The topic, in a few words."}, []int{40, 60}},
	{"handover_note", []string{"A note for the colleague who takes this over."}, []int{200, 400}},
}

func generatedProperty(description string, maxLength int) teacher.Object {
	return typed("string", description).With("x-generate", true).With("maxLength", maxLength)
}

// generate has the author fill generated, decided and copied fields at once, and the other models check each.
func (a *attempt) generate() error {
	from, text, err := a.passage(maxGenerateLength)
	if err != nil {
		return err
	}
	var written []*label
	for _, w := range shuffled(a.random, writings)[:deal(a.Seed, "written", []int{1, 2, 3}, a.index)] {
		written = a.adopt(written, w.name, generatedProperty(shuffled(a.random, w.wordings)[0], shuffled(a.random, w.lengths)[0]))
	}
	labels, err := a.draftCompanions(text, slices.Clone(written))
	if err != nil {
		return err
	}
	r := reader{schema.NewText(text), a.Options}
	if err := a.firstReading(r, labels); err != nil {
		return err
	}
	var decided, copied []*label
	for _, l := range labels {
		switch {
		case l.field.Mode == schema.Extract:
			copied = append(copied, l)
		case l.err != nil:
			return l.err
		case l.field.Mode != schema.Generate:
			decided = append(decided, l)
		}
	}
	for _, l := range written {
		if err := a.judge(text, l, ""); err != nil {
			return err
		}
	}
	// The texts were written after the decisions, so a doubtful decision takes the whole record with it.
	voters := slices.Concat(a.teachers, a.voters)
	if len(a.teachers) > 1 {
		voters = slices.DeleteFunc(voters, func(c *teacher.Client) bool { return c == a.author() })
	}
	for _, l := range decided {
		if err := a.confirm(voters, text, l); err != nil {
			return err
		}
	}
	if copied, err = a.crossCheck(r, copied); err == nil {
		a.keep(text, from, nil, append(shuffled(a.random, append(decided, copied...)), written...))
	}
	return err
}

// draftCompanions adds up to two decided and three copied fields that suit the text.
func (a *attempt) draftCompanions(text string, labels []*label) ([]*label, error) {
	const maxOptions = 5
	decided, copied := deal(a.Seed, "decided", []int{0, 1, 2}, a.index), deal(a.Seed, "copied", []int{0, 1, 2, 3}, a.index)
	if decided+copied == 0 {
		return labels, nil
	}
	var draft struct {
		Decided []struct {
			Name, Question string
			Options        []optionDraft
		}
		Copied []copiedDraft
	}
	decision := objectOf(object("name", typed("string", ""), "question", typed("string", ""), "options", arrayOf(optionShape, 0, maxOptions)))
	if err := a.ask(a.author(), teacher.Prompt{
		Task: "companions", Temperature: 0.8, Material: object("text", text),
		Shape: objectOf(object("decided", arrayOf(decision, decided, decided), "copied", arrayOf(objectOf(copiedMembers(scalarTypes)), copied, copied))),
		Instructions: fmt.Sprintf("Design fields that someone would fill in from texts like this one. Write %d decided fields: each a "+
			"question with two to five options of which exactly one fits the text, or with no options if its answer is yes or no. "+
			"Write %d copied fields, which the text answers in words that can be copied from it. %s", decided, copied, copiedTypes),
	}, &draft); err != nil {
		return nil, err
	}
	for _, d := range draft.Decided[:min(decided, len(draft.Decided))] {
		var property teacher.Object
		switch {
		case !named(d.Name, d.Question) || len(d.Options) > maxOptions:
		case len(d.Options) == 0:
			property = typed("boolean", d.Question)
		default:
			property = choiceProperty(d.Question, shuffled(a.random, d.Options))
		}
		labels = a.adopt(labels, d.Name, property)
	}
	for _, d := range draft.Copied[:min(copied, len(draft.Copied))] {
		if slices.Contains(scalarTypes, d.Type) {
			labels = a.adoptCopied(labels, d, true)
		} else {
			labels = a.adopt(labels, d.Name, nil)
		}
	}
	return labels, nil
}

const fullMarks = 2

// judge has the checker mark a generated text. about says what the field's own wording leaves out.
func (a *attempt) judge(text string, l *label, about string) error {
	mark := object("enum", []int{0, 1, fullMarks})
	var marks struct{ Faithful, Responsive *int }
	err := a.ask(a.checker(), teacher.Prompt{
		Task: "marks", Material: object("text", text, "request", question(l.field)+about, "response", l.answer.Text),
		Shape: objectOf(object("faithful", mark, "responsive", mark)),
		Instructions: "Someone was given the text and the request, and wrote the response. Mark it strictly. Faithful: 2 if the text " +
			"supports all that it states, 1 if a detail is unsupported, 0 if it invents or contradicts. Responsive: 2 if it does " +
			"just what was requested and is complete, 1 if it does so in part, 0 if it does not.",
	}, &marks)
	switch {
	case err != nil:
		return err
	case marks.Faithful == nil || marks.Responsive == nil || max(*marks.Faithful, *marks.Responsive) > fullMarks:
		return because(teacher.Malformed, "the judge did not give two marks from 0 to %d", fullMarks)
	case *marks.Faithful < fullMarks:
		return because(notFaithful, "%.120q got %d of %d", l.answer.Text, *marks.Faithful, fullMarks)
	case *marks.Responsive < fullMarks:
		return because(notResponsive, "%.120q got %d of %d", l.answer.Text, *marks.Responsive, fullMarks)
	}
	return nil
}
