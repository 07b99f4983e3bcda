package readout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"deg/engine/prompt"
	"deg/schema"
)

// Labelled is a request with the value that it should give, in the form of a record's expect and soft.
type Labelled struct {
	Text         *schema.Text
	Plan         *schema.Plan
	Options      schema.Options
	Expect, Soft json.RawMessage
}

// Miss is a label that nothing can be learnt from.
type Miss struct{ Pointer, Label, Reason string }

// The reasons for a Miss.
const (
	notInText   = "is not in the text"
	notAnOption = "is not one of the options"
	wrongShape  = "does not have the field's shape"
	tooLongText = "belongs to a text of several windows, or is too long"
)

// Teaching is what one record has to teach.
type Teaching struct {
	// Heads and Writing are the lessons for a skill and for the adapter that generates.
	Heads, Writing []*Lesson
	// Asked lists the fields whose questions the lessons ask.
	Asked  []*schema.Field
	Copied []Copy
	Misses []Miss
}

// Copy is a label that was found in the text.
type Copy struct {
	Pointer string
	// Words is the label if it is free text, and otherwise empty.
	Words  string
	Places []schema.Span
}

func (t *teacher) found(f *schema.Field, gold any, places ...schema.Span) {
	c := Copy{Pointer: f.Pointer, Places: places}
	if words, _ := gold.(string); !f.Typed() && words == t.text.String()[places[0].Start:places[0].End] {
		c.Words = words
	}
	t.Copied = append(t.Copied, c)
}

// teacher walks a label as fill walks a plan, and notes each question with its right answer.
type teacher struct {
	*Job
	Teaching
	soft      map[*schema.Field]map[string]float64
	exercises map[*window][]exercise
	written   map[*schema.Answer]any
}

// Teach turns a labelled text into lessons for a skill. One that is nil stands for general heads, to survey the data.
func (r *Reader) Teach(l Labelled, skill *Skill) (*Teaching, error) {
	tuning := &Tuning{general: skill}
	if skill == nil {
		tuning.general = &Skill{}
	} else if skill.fields != nil {
		tuning.specialists = []*Skill{skill}
	}
	j, err := r.Prepare(l.Text, l.Plan, l.Options, tuning)
	if err != nil {
		return nil, err
	}
	t := &teacher{Job: j, soft: map[*schema.Field]map[string]float64{}, exercises: map[*window][]exercise{}, written: map[*schema.Answer]any{}}
	var gold any
	var soft map[string]map[string]float64
	decoder := json.NewDecoder(bytes.NewReader(l.Expect))
	decoder.UseNumber()
	if err := decoder.Decode(&gold); err != nil {
		return nil, fmt.Errorf("expect: %w", err)
	}
	if len(l.Soft) > 0 {
		if err := json.Unmarshal(l.Soft, &soft); err != nil {
			return nil, fmt.Errorf("soft must map fields to their options' probabilities: %w", err)
		}
	}
	for _, f := range l.Plan.Root.Fields {
		t.soft[f] = soft[f.Key]
	}
	root := &schema.Answer{}
	if err := t.teach(l.Plan.Root, gold, root, j.everywhere()); err != nil {
		return nil, err
	}
	for _, w := range j.windows {
		t.Heads = append(t.Heads, j.lessons(w, tuning.general, t.exercises[w])...)
	}
	return &t.Teaching, t.teachWriting(root)
}

func (t *teacher) miss(f *schema.Field, gold any, reason string) {
	label, _ := json.Marshal(gold) // it came from JSON
	t.Misses = append(t.Misses, Miss{f.Pointer, string(label), reason})
}

// unwrapped gives the values that a label accepts.
func unwrapped(gold any) []any {
	if object, ok := gold.(map[string]any); ok && len(object) == 1 {
		for _, key := range []string{"any_of", "references"} {
			if list, ok := object[key].([]any); ok && len(list) > 0 {
				return list
			}
		}
	}
	return []any{gold}
}

// teach leaves an answer null unless the label gives it.
func (t *teacher) teach(f *schema.Field, gold any, answer *schema.Answer, in scope) error {
	if f == in.anchor {
		*answer = *in.anchored
		return nil
	}
	answer.NullReason = schema.NotInText
	golds := unwrapped(gold)
	switch {
	case f.Mode == schema.Extract:
		return t.teachSpan(f, golds, answer, in)
	case f.Mode == schema.Generate || f.Mode == schema.List && f.Item.Mode == schema.Generate:
		if golds[0] != nil {
			t.unwritten, t.written[answer] = append(t.unwritten, unwritten{f, answer, in}), golds[0]
		}
		return nil
	case f.Mode == schema.List:
		return t.teachList(f, golds[0], answer, in)
	case f.Mode == schema.Object || f.Mode == schema.Tuple:
		return t.teachMembers(f, golds[0], answer, in)
	case f.Mode == schema.Labels:
		labels, ok := golds[0].([]any)
		if golds[0] != nil && !ok {
			t.miss(f, gold, wrongShape)
			return nil
		}
		golds = labels
	}
	var right []int
	for _, gold := range golds {
		if option := optionFor(f, gold); option >= 0 {
			right = append(right, option)
		} else if gold != nil {
			t.miss(f, gold, notAnOption)
			return nil
		}
	}
	if answer.Picked = slices.DeleteFunc(slices.Clone(right), func(option int) bool { return option == len(f.Options) }); len(answer.Picked) > 0 {
		answer.NullReason = ""
	}
	if err := t.teachDecision(f, right, in); err != nil || f.Mode != schema.Union || answer.NullReason != "" {
		return err
	}
	answer.Children = []*schema.Answer{{}}
	return t.teach(f.Fields[answer.Picked[0]], gold, answer.Children[0], in)
}

func (t *teacher) add(w *window, asked *schema.Field, e exercise) {
	t.exercises[w], t.Asked = append(t.exercises[w], e), append(t.Asked, asked)
}

// teachDecision gives each window the whole text's label, since none says which of them decides.
func (t *teacher) teachDecision(f *schema.Field, right []int, in scope) error {
	a, _ := t.skillFor(f)
	for _, v := range in.views {
		d, order, err := t.newJudging(a, f, v, in)
		if err != nil {
			return err
		}
		if f.Mode != schema.Labels && (len(right) == 0 || len(order) == 1) {
			return nil
		}
		e := &decisionExercise{judging: d, weight: 1 / float64(len(in.views))}
		for _, option := range order {
			e.right = append(e.right, slices.Contains(right, option))
			if soft := t.soft[f]; soft != nil {
				key := "null"
				if option < len(f.Options) {
					key = f.Options[option].Key
				}
				e.soft = append(e.soft, min(1, max(0, soft[key])))
			}
		}
		t.add(v.window, f, e)
	}
	return nil
}

func (t *teacher) teachMembers(f *schema.Field, gold any, answer *schema.Answer, in scope) error {
	named, isObject := gold.(map[string]any)
	placed, isList := gold.([]any)
	if gold != nil && !isObject && !isList {
		t.miss(f, gold, wrongShape)
		return nil
	}
	if needsMention(f) && (gold == nil || len(in.views) == 1) {
		mention := mentionOf(f)
		a, _ := t.skillFor(mention)
		for _, v := range in.views {
			p, err := t.newPointing(a, mention, mention, v, in)
			if err != nil {
				return err
			}
			if !p.hopeless() {
				t.add(v.window, mention, &spanExercise{pointing: p, anywhere: gold != nil})
			}
		}
	}
	if gold != nil {
		answer.NullReason = ""
	}
	for i, member := range f.Fields {
		child := &schema.Answer{NullReason: schema.NotInText}
		answer.Children = append(answer.Children, child)
		label, given := named[member.Key]
		if i < len(placed) {
			label, given = placed[i], true
		}
		// An object is found absent by what it copies being so.
		if given || gold == nil && copies(member) {
			if err := t.teach(member, label, child, in); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *teacher) teachSpan(f *schema.Field, golds []any, answer *schema.Answer, in scope) error {
	a, _ := t.skillFor(f)
	var exercises []*spanExercise
	var places []schema.Span
	for _, v := range in.views {
		p, err := t.newPointing(a, f, f, v, in)
		if err != nil {
			return err
		}
		e := &spanExercise{pointing: p}
		for _, gold := range golds {
			e.right = append(e.right, t.locate(p, gold)...)
		}
		if exercises = append(exercises, e); len(e.right) > 0 {
			answer.Span, answer.NullReason = p.bytes(e.right[0]), ""
		}
		for _, right := range e.right {
			places = append(places, p.bytes(right))
		}
	}
	if len(places) > 0 {
		t.found(f, golds[0], places...)
	} else if !slices.ContainsFunc(golds, func(gold any) bool { return gold == nil }) {
		t.miss(f, golds[0], notInText)
		return nil
	}
	for _, e := range exercises {
		if !e.hopeless() {
			t.add(e.view.window, f, e)
		}
	}
	return nil
}

// teachList gives each row the first free place that spells its anchor, after the row before if it can.
func (t *teacher) teachList(f *schema.Field, gold any, answer *schema.Answer, in scope) error {
	rows, ok := rowsOf(f, gold)
	if !ok {
		t.miss(f, gold, wrongShape)
		return nil
	}
	hinge, copied := anchorField(f.Item)
	asked := listQuestion(f, hinge)
	a, _ := t.skillFor(asked)
	var exercises []*spanExercise
	for _, v := range in.views {
		p, err := t.newPointing(a, asked, hinge, v, in)
		if err != nil {
			return err
		}
		exercises = append(exercises, &spanExercise{pointing: p, several: true})
	}
	var anchors []anchor
	var taken spanSet
	labels, after := map[int]any{}, 0
	for _, row := range rows {
		var places []anchor
		label := anchorLabel(f.Item, hinge, copied, row)
		for _, e := range exercises {
			for _, span := range t.locateRow(e.pointing, label, copied) {
				if bytes := e.bytes(span); !taken.overlaps(bytes) {
					places = append(places, anchor{schema.Answer{Span: bytes}, e.view})
				}
			}
		}
		if len(places) == 0 { // the list would teach that this row is none
			t.miss(f, row, notInText)
			return nil
		}
		place := places[max(0, slices.IndexFunc(places, func(a anchor) bool { return a.Span.Start >= after }))]
		taken.add(place.Span)
		t.found(hinge, label, place.Span)
		anchors, labels[place.Span.Start], after = append(anchors, place), row, place.Span.End
	}
	for _, e := range exercises {
		for _, span := range taken {
			if first, end := e.view.layout.within(span.Start, span.End); e.view.from <= span.Start && span.End <= e.view.to && first < end {
				e.right = append(e.right, scoredSpan{first: first - e.first, last: end - 1 - e.first})
			}
		}
		if !e.hopeless() {
			t.add(e.view.window, asked, e)
		}
	}
	slices.SortFunc(anchors, func(a, b anchor) int { return a.Span.Start - b.Span.Start })
	answer.NullReason = ""
	for i, v := range rowViews(t.text.String(), anchors) {
		row := &schema.Answer{}
		answer.Children = append(answer.Children, row)
		if err := t.teach(f.Item, labels[anchors[i].Span.Start], row, t.rowScope(f, in, &anchors[i], v, row)); err != nil {
			return err
		}
	}
	return nil
}

// teachWriting shows each generated field the labelled answers, as writeAll would show it the model's.
func (t *teacher) teachWriting(root *schema.Answer) error {
	if len(t.unwritten) == 0 {
		return nil
	}
	known := t.findings(root)
	var exercises []exercise
	for _, u := range t.unwritten {
		shown, err := known.shownIn(u.in.rows)
		if err != nil {
			return err
		}
		question, err := t.Write(u.field, u.in.subject, shown)
		if err != nil {
			return err
		}
		text, ok := writtenText(t.Prompter, t.written[u.answer])
		tokens, err := t.Tokenizer.Encode(text)
		switch {
		case err != nil:
			return err
		case !ok:
			t.miss(u.field, t.written[u.answer], wrongShape)
		case len(t.windows) > 1 || len(question)+len(tokens) > t.room:
			t.miss(u.field, t.written[u.answer], tooLongText)
		default:
			exercises = append(exercises, &writingExercise{slices.Concat(question, tokens, t.EndTokens[:1]), len(question)})
		}
	}
	t.Writing = t.lessons(t.windows[0], nil, exercises)
	return nil
}

// writtenText is a generated string, or a list of them as the writer numbers it.
func writtenText(p *prompt.Prompter, gold any) (text string, ok bool) {
	items, isList := gold.([]any)
	if !isList {
		text, ok = gold.(string)
		return text, ok
	}
	for i, item := range items {
		line, ok := item.(string)
		if !ok {
			return "", false
		}
		if i > 0 {
			text += "\n"
		}
		text += p.ItemOpening(i+1) + " " + line
	}
	return text, true
}
