package datagen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

// assignment is what the program settles before the teacher writes, to keep the data balanced.
type assignment struct {
	skill
	form
	domain, style string
	// holds is the answer to the yes/no question as it is put without a negation.
	holds                bool
	reference, rationale bool
}

func assign(seed uint64, index int) assignment {
	s := deal(seed, "skill", skills, index)
	turn := index / len(skills) // counts this skill's own attempts
	if s.name == underSpecified {
		s.brief += deal(seed, "missing", underSpecifiedTurns, turn)
	}
	oneInThree := []bool{true, false, false}
	return assignment{
		skill: s, form: deal(seed, s.name, s.forms, turn), holds: deal(seed, s.name+" polarity", []bool{false, true}, turn),
		domain: deal(seed, "domain", domains, index), style: deal(seed, "style", styles, index),
		reference: deal(seed, "reference", oneInThree, index), rationale: deal(seed, "rationale", oneInThree, index),
	}
}

// caseDraft is what the teacher writes for an assignment.
type caseDraft struct {
	State, Question      string
	Right                optionDraft
	Wrong                []optionDraft
	Levels               []string
	Check, Negation      string
	Reference, Rationale string
}

const (
	maxRationale     = 400
	backgroundLength = 1500
)

func (s assignment) prompt() teacher.Prompt {
	text := func(description string) teacher.Object { return typed("string", description) }
	answer := map[bool]string{false: "no", true: "yes"}
	var main string
	var options teacher.Object
	switch s.kind {
	case teacher.Choice:
		main = fmt.Sprintf("The main question has one right option and %d plausible wrong ones, alike in length and tone.", s.options-1)
		options = object("right", optionShape, "wrong", arrayOf(optionShape, s.options-1, s.options-1))
	case teacher.Score:
		main = fmt.Sprintf("The main question has a scale of %d levels, lowest first. Counting from 0, the state must merit level %d.", s.options, s.gold)
		options = object("levels", arrayOf(text("What earns this level."), s.options, s.options))
	case teacher.YesNo:
		main = fmt.Sprintf("The main question is answered by yes or no, and the state must make its answer %s.", answer[s.gold == 1])
	}
	shape := slices.Concat(object("question", text("The main question.")), options, object(
		"state", text("All that the reader gets to see, with no hint of the answers."),
		"check", text("A yes/no question on another fact of the state, put without a negation."),
		"negation", text("The same question exactly negated, so that its answer is the opposite."),
	))
	if s.reference {
		shape = shape.With("reference", text("The words of the state that do most to settle the main question, copied letter for letter."))
	}
	if s.rationale {
		shape = shape.With("rationale", text(fmt.Sprintf("Why the main answer is right, in well under %d characters.", maxRationale)))
	}
	return teacher.Prompt{
		Task: "case", Temperature: 1, Shape: objectOf(shape), Material: object("domain", s.domain, "form_of_the_state", s.style),
		Instructions: fmt.Sprintf("Invent a new, realistic case for training a model that reads a state and decides. Set it in the given "+
			"domain, with specific names and figures. %s %s The answer to the check must be %s. Each question must make sense "+
			"alone, and careful readers who see only the state must agree on its answer. Recall no test or benchmark.",
			s.brief, main, answer[s.holds]),
	}
}

// main gives the main question's schema and gold value. The program, not the teacher, puts the right option in its place.
func (s assignment) main(a *attempt, d caseDraft) (property teacher.Object, gold any) {
	switch {
	case s.kind == teacher.YesNo:
		return typed("boolean", d.Question), s.gold == 1
	case s.kind == teacher.Score && len(d.Levels) == s.options:
		return scoreProperty(d.Question, d.Levels), s.gold
	case s.kind == teacher.Choice && len(d.Wrong) == s.options-1:
		return choiceProperty(d.Question, slices.Insert(shuffled(a.random, d.Wrong), s.gold, d.Right)), d.Right.Label
	}
	return nil, nil
}

// decide has the author write a case to an assignment, and keeps it if blind voters find all its answers.
func (a *attempt) decide() (err error) {
	s := assign(a.Seed, a.index)
	prompt := s.prompt()
	var from document
	if a.corpus != nil {
		var background string
		if from, background, err = a.passage(backgroundLength); err != nil {
			return err
		}
		prompt.Material = prompt.Material.With("background", background)
		prompt.Instructions += " Borrow details and a manner of writing from the background."
	}
	var d caseDraft
	if err := a.ask(a.author(), prompt, &d); err != nil {
		return err
	}
	d.State = strings.TrimSpace(d.State)
	property, gold := s.main(a, d)
	if property == nil {
		return because(badDraft, "the main question does not have %d different options", s.options)
	}
	if !distinct(d.State, d.Question, d.Check, d.Negation) {
		return because(badDraft, "the state or a question is blank, or repeats another")
	}
	if err := a.guardAgainst(d.State); err != nil {
		return err
	}
	r := reader{schema.NewText(d.State), a.Options}
	var labels []*label
	add := func(name string, property teacher.Object, gold any, check func(*label) error) error {
		l, err := newLabel(name, property)
		if err == nil {
			err = l.set(r, teacher.JSON(gold))
		}
		if err == nil {
			err = check(l)
		}
		if err == nil {
			labels = append(labels, l)
		}
		return err
	}
	vote := func(l *label) error { return a.confirm(slices.Concat(a.teachers, a.voters), d.State, l) }
	if err := add("answer", property, gold, vote); err != nil {
		return err
	}
	if err := add("check", typed("boolean", d.Check), s.holds, vote); err != nil {
		return err
	}
	if err := add("negated_check", typed("boolean", d.Negation), !s.holds, vote); err != nil {
		return err
	}
	if s.reference {
		property := typed("string", "Which words of the text do most to settle this question? "+d.Question)
		if err := add("reference", property, d.Reference, func(*label) error { return nil }); err != nil {
			a.dropField(err)
		}
	}
	if s.rationale {
		property := generatedProperty("Give the reason for the answer to this question: "+d.Question, maxRationale)
		judge := func(l *label) error { return a.judge(d.State, l, fmt.Sprintf(" (The answer is %s.)", labels[0].gold)) }
		if err := add("rationale", property, d.Rationale, judge); isVerdict(err) {
			a.dropField(err)
		} else if err != nil {
			return err
		}
	}
	a.keep(d.State, from, nil, labels)
	a.outcome.Split = s.split(d.State)
	a.outcome.Traits = map[string]string{
		"skill": s.name, "domain": s.domain, "check": strconv.FormatBool(s.holds),
		fmt.Sprintf("gold_of_%s_%d", s.kind, s.options): strconv.Itoa(s.gold),
	}
	return nil
}

func (s assignment) split(state string) string {
	switch {
	case slices.Contains(testDomains, s.domain):
		return test
	case hash(folded(state))%100 < 4:
		return validation
	}
	return train
}
