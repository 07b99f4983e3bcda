package schema

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"deg/schema/internal/jsontree"
)

// Assemble turns answers into a value that is valid against the schema. If a required field has no value, it
// returns an Unfillable error together with a Filled that holds the other answers.
func (p *Plan) Assemble(t *Text, root *Answer, o Options) (*Filled, error) {
	if t.err != nil {
		return nil, t.err
	}
	a := assembler{text: t, floors: o.MinConfidence, ruler: ruler{o.OffsetUnit, map[*source][]int{}}}
	whole := a.fill(p.Root, root)
	filled := &Filled{Value: []byte(cmp.Or(whole.value, null).JSON())}
	filled.Entries = slices.Grow(filled.Entries, len(whole.children))
	var failure *Error
	whole.visit("", func(pointer string, part *part) {
		if part.described {
			part.Pointer = pointer
			filled.Entries = append(filled.Entries, part.Entry)
		}
		if part == whole.failure {
			failure = errorAt(Unfillable, pointer, "%s", part.explanation())
		}
	})
	filled.Meta = metaJSON(filled.Entries)
	if failure != nil {
		return filled, failure
	}
	return filled, nil
}

type assembler struct {
	text   *Text
	floors *Floors
	ruler  ruler
}

// part is a piece of the value with its entry. Pointers are given out last, since dropping a row moves the rest.
type part struct {
	Entry
	described bool
	key       string
	// value is nil where the key is left out.
	value    *jsontree.Node
	children []*part
	// failure is the part, this or one below it, that keeps this one from being valid.
	failure *part
	// keyword is what a Conflict broke.
	keyword string
}

func (p *part) visit(pointer string, do func(string, *part)) {
	do(pointer, p)
	for _, child := range p.children {
		child.visit(jsontree.Join(pointer, child.key), do)
	}
}

func (p *part) explanation() string {
	switch p.NullReason {
	case AmbiguousDate:
		return "the date can be read in more than one order; set the option date_order"
	case AmbiguousNumber:
		return "the number can be read with either decimal mark; set the option decimal_mark"
	case MissingOffset:
		return "the time has no UTC offset; set the option default_offset"
	case Conflict:
		return "what the text gives for this field breaks its " + p.keyword
	}
	return "the text holds no value that this required field accepts; make the field nullable if it can be missing"
}

// fail marks a part that has no valid value.
func (p *part) fail(reason string) {
	p.NullReason, p.failure, p.described = reason, p, true
}

func (p *part) conflict(keyword string) {
	p.keyword = keyword
	p.fail(Conflict)
}

// clear takes a part's value away.
func (p *part) clear(reason string) {
	p.NullReason, p.described = reason, true
	p.value, p.children, p.failure, p.Value, p.Picked = nil, nil, nil, "", nil
}

// fill assembles one field.
func (a *assembler) fill(f *Field, answer *Answer) *part {
	if answer == nil {
		answer = &Answer{NullReason: NotInText}
	}
	p := &part{key: f.Key, described: f.Mode != Object && f.Mode != Tuple}
	p.Field, p.Confidence, p.LikelyAbsent, p.Capped = f, round(answer.Confidence), answer.LikelyAbsent, answer.Capped
	switch {
	case f.Mode == Union:
		p = a.union(p, answer)
	case f.Mode == Choice, f.Mode == YesNo, f.Mode == Score:
		if a.decide(p, answer); p.Picked != nil {
			p.value = new(*f.Options[p.Picked[0]].node)
		}
	case f.Mode == Extract:
		a.extract(p, answer)
	case answer.NullReason != "":
		p.fail(answer.NullReason)
	case f.Mode == Generate:
		p.OutputTokens, p.FinishReason = answer.OutputTokens, answer.FinishReason
		if p.value = (&jsontree.Node{Kind: jsontree.String, Text: answer.Text}); !utf8.ValidString(answer.Text) {
			p.conflict("type")
		}
	case f.Mode == Labels:
		a.labels(p, answer)
	case f.Mode == List:
		a.list(p, answer)
	default:
		a.members(p, answer)
	}
	if f.Mode != Union && p.failure == nil {
		p.check(f)
	}
	return p.settle(f)
}

// check validates a part against all its field's keywords, including those that no mode enforces by itself.
func (p *part) check(f *Field) {
	keyword := broken(f.rules, p.value)
	switch {
	case keyword == "":
	case f.Mode == Object && p.repair(f):
	default:
		p.conflict(keyword)
	}
	if p.failure == nil && p.children == nil && f.Mode != Object && f.Mode != Tuple && f.Mode != List {
		p.Value = p.value.JSON()
	}
}

// settle makes a failed or abstaining part absent where its field allows that.
func (p *part) settle(f *Field) *part {
	switch {
	case p.failure != nil && f.MayBeAbsent():
		p.clear(p.failure.NullReason)
	case p.failure == p && p.children == nil:
		p.value = nil
		return p
	case p.Abstained && f.MayBeAbsent() && p.Field.Mode != Labels:
		p.clear(LowConfidence)
	default:
		return p
	}
	if f.Nullable {
		p.value = new(*null)
	}
	return p
}

// decide picks a decision's outcome under the floors.
func (a *assembler) decide(p *part, answer *Answer) {
	f := p.Field
	picked := len(f.Options)
	if answer.NullReason == "" && len(answer.Picked) > 0 {
		picked = answer.Picked[0]
	}
	raw := make([]float64, f.outcomes())
	if copy(raw, answer.Probabilities); len(raw) > len(f.Options) {
		raw[len(f.Options)] = answer.Absence
	}
	if len(answer.Probabilities) == 0 && picked < len(raw) {
		raw[picked] = 1
	}
	probabilities := f.roundOutcomes(raw)
	p.Unrounded = raw
	p.Probabilities = slices.Grow(p.Probabilities, len(probabilities))
	for i, probability := range probabilities {
		p.Probabilities = append(p.Probabilities, Probability{f.outcomeKey(i), probability})
	}
	if a.floors != nil && picked < len(raw) {
		picked = a.applyFloors(p, probabilities, picked)
	}
	// A required field that is likely absent keeps the engine's low confidence.
	if picked < len(raw) && (!answer.LikelyAbsent || p.FellBackFrom != "") {
		p.Confidence = probabilities[picked]
	}
	if picked >= len(f.Options) {
		if p.fail(cmp.Or(answer.NullReason, NotInText)); p.FellBackFrom != "" {
			p.NullReason = LowConfidence
		}
		return
	}
	p.Picked = []int{picked}
}

func (a *assembler) applyFloors(p *part, probabilities []float64, picked int) int {
	f := p.Field
	floors := make([]float64, len(probabilities))
	for i := range floors {
		floors[i] = a.floors.For(f.Pointer, f.outcomeKey(i))
	}
	if slices.Max(floors) == 0 {
		return picked
	}
	cleared, ok := ClearFloors(probabilities, floors)
	switch {
	case !ok:
		p.Abstained = true
	case probabilities[picked] < floors[picked] && f.Mode == Union:
		p.Abstained = true // only the picked variant was filled
	case probabilities[picked] < floors[picked]:
		p.FellBackFrom = f.outcomeKey(picked)
		return cleared
	}
	return picked
}

func (a *assembler) union(p *part, answer *Answer) *part {
	if a.decide(p, answer); p.failure != nil {
		return p
	}
	variant := a.fill(p.Field.Fields[p.Picked[0]], child(answer, 0))
	variant.key, variant.described = p.key, true
	variant.Variant, variant.VariantProbabilities = p.Field.Options[p.Picked[0]].Label, p.Probabilities
	variant.Abstained = variant.Abstained || p.Abstained
	if variant.Value == "" {
		variant.Confidence = p.Confidence
	} else if variant.Field.Mode != Generate {
		variant.Confidence = round(variant.Confidence * p.Confidence)
	}
	return variant
}

func child(answer *Answer, index int) *Answer {
	if index >= len(answer.Children) {
		return nil
	}
	return answer.Children[index]
}

func (a *assembler) extract(p *part, answer *Answer) {
	span := answer.Span
	s, from, to, located := a.text.locate(span.Start, span.End)
	if located && (answer.NullReason == "" || answer.NullReason == span.Ambiguity) {
		p.Span = &Location{Start: a.ruler.measure(s, from), End: a.ruler.measure(s, to), Text: s.content[from:to]}
		if s.node != nil {
			p.Span.Source = new(s.node.Pointer())
		}
	}
	p.Abstained = a.floors != nil && p.Confidence < a.floors.For(p.Field.Pointer, "")
	if reason := cmp.Or(answer.NullReason, span.Ambiguity); reason != "" {
		p.fail(reason)
		return
	}
	var err error
	if p.value, err = jsontree.Parse([]byte(span.Value)); err != nil || !located {
		p.fail(NoValidSpan)
	}
}

func (a *assembler) labels(p *part, answer *Answer) {
	f := p.Field
	p.Unrounded = answer.Probabilities
	for i, option := range f.Options {
		p.Probabilities = append(p.Probabilities, Probability{Key: option.Key})
		if i < len(answer.Probabilities) {
			p.Probabilities[i].Value = round(answer.Probabilities[i])
		}
	}
	picked := slices.Compact(slices.Sorted(slices.Values(answer.Picked)))
	slices.SortStableFunc(picked, func(i, j int) int { return cmp.Compare(p.Probabilities[j].Value, p.Probabilities[i].Value) })
	if len(picked) > f.MaxItems {
		picked, p.Capped = picked[:f.MaxItems], true
	}
	for at, i := range slices.Backward(slices.Clone(picked)) {
		if p.Probabilities[i].Value < a.floors.For(f.Pointer, f.Options[i].Key) {
			if p.Abstained = true; len(picked) > f.MinItems {
				picked = slices.Delete(picked, at, at+1)
			}
		}
	}
	slices.Sort(picked)
	p.Picked, p.value = picked, &jsontree.Node{Kind: jsontree.Array}
	for _, i := range picked {
		p.value.Children = append(p.value.Children, f.Options[i].node)
	}
}
