package readout

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"deg/schema"
	"deg/schema/value"
)

// People label values and not places. What follows finds a label among a field's options, or in the text.

// isValue reports whether some JSON is a label, with numbers compared by value.
func isValue(text string, gold any) bool {
	var given any
	return json.Unmarshal([]byte(text), &given) == nil && reflect.DeepEqual(given, withFloats(gold))
}

func withFloats(gold any) (plain any) {
	switch gold := gold.(type) {
	case json.Number:
		plain, _ = gold.Float64() // one that is out of range matches nothing
	case []any, map[string]any:
		text, _ := json.Marshal(gold) // it came from JSON
		_ = json.Unmarshal(text, &plain)
	default:
		plain = gold
	}
	return plain
}

// optionFor gives a label's index among a field's options, with absence after those, or -1.
func optionFor(f *schema.Field, gold any) int {
	if gold == nil && f.MayBeAbsent() {
		return len(f.Options)
	}
	if f.Mode == schema.Union {
		return slices.IndexFunc(f.Fields, func(variant *schema.Field) bool { return fits(variant, gold) })
	}
	return slices.IndexFunc(f.Options, func(o schema.Option) bool { return isValue(o.Value, gold) })
}

// fits reports whether a label has a variant's shape.
func fits(f *schema.Field, gold any) bool {
	if f.Options != nil && f.Mode != schema.Labels {
		return optionFor(f, gold) >= 0
	}
	switch gold := gold.(type) {
	case nil:
		return f.MayBeAbsent()
	case json.Number:
		return f.Kind == value.Number && f.Admits(gold.String())
	case string:
		return f.Mode == schema.Generate || f.Mode == schema.Extract && f.Kind != value.Number && (f.Kind == "" || value.Valid(f.Kind, gold))
	case []any:
		return f.Mode == schema.List && !f.Entries || f.Mode == schema.Tuple || f.Mode == schema.Labels
	case map[string]any:
		known := 0
		for _, member := range f.Fields {
			if label, given := gold[member.Key]; given && fits(member, unwrapped(label)[0]) {
				known++
			} else if given || !member.Optional {
				return false
			}
		}
		return f.Entries || f.Mode == schema.Object && known == len(gold)
	}
	return false
}

// rowsOf gives a list's rows. Those of an object with free keys are pairs.
func rowsOf(f *schema.Field, gold any) (rows []any, ok bool) {
	if entries, isObject := gold.(map[string]any); isObject && f.Entries {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			rows = append(rows, []any{key, entries[key]})
		}
		return rows, true
	}
	rows, ok = gold.([]any)
	return rows, ok || gold == nil
}

// anchorLabel is the value that a row hangs on. For a row that copies nothing it is the words of its first choice.
func anchorLabel(item, hinge *schema.Field, copied bool, row any) any {
	row = unwrapped(row)[0]
	named, isObject := row.(map[string]any)
	placed, isList := row.([]any)
	switch {
	case hinge == item || !isObject && !isList:
		return row
	case item.Mode == schema.Union:
		if variant := optionFor(item, row); 0 <= variant && variant < len(item.Fields) {
			hinge, copied = anchorField(item.Fields[variant])
			return anchorLabel(item.Fields[variant], hinge, copied, row)
		}
	}
	for i, member := range item.Fields {
		label := named[member.Key]
		if i < len(placed) {
			label = placed[i]
		}
		if member == hinge || !copied && member.Mode == schema.Choice && label != nil {
			return unwrapped(label)[0]
		}
	}
	return nil
}

func (p *pointing) bytes(span scoredSpan) schema.Span {
	return schema.Span{Start: p.units[span.first].from, End: p.units[span.last].to}
}

// locateRow is locate for a row's anchor. One that is only a mention may be in the plural.
func (j *Job) locateRow(p *pointing, gold any, copied bool) []scoredSpan {
	spans := j.locate(p, gold)
	if label, ok := gold.(string); ok && !copied && label != "" {
		spans = slices.Concat(spans, j.locate(p, label+"s"), j.locate(p, label+"es"))
		slices.SortStableFunc(spans, func(a, b scoredSpan) int { return a.first - b.first })
	}
	return spans
}

// locate gives the spans of a view that stand for a label.
func (j *Job) locate(p *pointing, gold any) []scoredSpan {
	if p.field.Typed() {
		return j.locateValue(p, gold)
	}
	label, _ := gold.(string)
	if number, ok := gold.(json.Number); ok { // as an id is often labelled
		label = number.String()
	}
	label = strings.TrimSpace(label)
	text, wanted := j.text.String(), folded(label)
	var exact, alike []scoredSpan
	for first, u := range p.units {
		if u.to == u.from || label == "" {
			continue
		}
		if strings.HasPrefix(text[u.from:], label) {
			if _, end := p.view.layout.within(u.from, u.from+len(label)); end <= p.end && p.units[end-1-p.first].to == u.from+len(label) {
				exact = append(exact, scoredSpan{first: first, last: end - 1 - p.first})
			}
		}
		rest, ok := wanted, u.stem != "" && len(exact) == 0
		for last := first; ok && rest != "" && last < len(p.units); last++ {
			if rest, ok = strings.CutPrefix(rest, folded(text[p.units[last].from:p.units[last].to])); ok && rest == "" {
				alike = append(alike, scoredSpan{first: first, last: last})
			}
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return alike
}

// folded keeps a text's letters and digits, in lower case.
func folded(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// locateValue also takes a span that can be read in several ways, if one of them is the label.
func (j *Job) locateValue(p *pointing, gold any) (found []scoredSpan) {
	readings := []schema.Options{
		{DateOrder: value.DayFirst, DecimalMark: ".", DefaultOffset: "Z"}, {DateOrder: value.MonthFirst, DecimalMark: ",", DefaultOffset: "Z"},
	}
	for _, span := range p.given {
		matches := isValue(span.typed.Value, gold)
		for i := 0; i < len(readings) && span.typed.Ambiguity != "" && !matches; i++ {
			settled, _ := p.field.Candidates(j.text, readings[i]) // it did not fail for p.given
			at, same := slices.BinarySearchFunc(settled, span.typed.Start, func(s schema.Span, start int) int { return s.Start - start })
			matches = same && isValue(settled[at].Value, gold)
		}
		if matches {
			found = append(found, span)
		}
	}
	return found
}
