package schema

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"deg/schema/internal/jsontree"
	"deg/schema/value"
)

// Typed reports whether Candidates lists every span that an Extract field could copy. Otherwise the field is free
// text, whose spans have to be searched for and tested with Copy.
func (f *Field) Typed() bool {
	return f.Mode == Extract && (f.Kind != "" || f.pattern != nil && f.pattern.Narrow())
}

// Copy returns the span from start to end of t.String(), if it is a valid value of a string field as it stands.
func (f *Field) Copy(t *Text, start, end int) (Span, bool) {
	s, from, to, ok := t.locate(start, end)
	if !ok || t.err != nil || (to-from)/utf8.UTFMax > f.MaxLength {
		return Span{}, false
	}
	v := jsontree.Node{Kind: jsontree.String, Text: s.content[from:to]}
	if broken(f.rules, &v) != "" {
		return Span{}, false
	}
	return Span{Start: start, End: end, Value: v.JSON()}, true
}

// Admits reports whether a number, given as JSON, is a valid value of the field.
func (f *Field) Admits(number string) bool {
	return broken(f.rules, &jsontree.Node{Kind: jsontree.Number, Text: number}) == ""
}

// Candidates lists the spans that parse as the field's type and meet its other keywords, in document order. For
// free text with a pattern it lists the shortest matching runs of words, for when a search finds no match. For
// other free text it lists nothing. Callers must not change the result.
func (f *Field) Candidates(t *Text, o Options) ([]Span, error) {
	if t.err != nil || f.Mode != Extract || f.Kind == "" && f.pattern == nil {
		return nil, t.err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	key := candidatesKey{f, o.DateOrder, o.DecimalMark, o.DefaultOffset}
	spans, known := t.spans[key]
	if known {
		return spans, nil
	}
	if f.Kind != "" {
		spans = f.parsedSpans(t, o)
	} else {
		var err error
		if spans, err = f.patternSpans(t); err != nil {
			return nil, errorAt(OverLimit, f.Pointer, "%v", err)
		}
	}
	if t.spans == nil {
		t.spans = map[candidatesKey][]Span{}
	}
	t.spans[key] = spans
	return spans, nil
}

// candidatesKey lets the rows of a list share their field's candidates.
type candidatesKey struct {
	field                          *Field
	dateOrder, decimalMark, offset string
}

// scan holds a text's values of one kind, with offsets into the rendered text.
type scan struct {
	matches []value.Match
	// convention is the date order or decimal mark, and offset the UTC offset, on which all the evidence agrees.
	convention, offset string
}

func (t *Text) scan(kind value.Kind) *scan {
	if known := t.scans[kind]; known != nil {
		return known
	}
	found := &scan{}
	for i := range t.sources {
		s := &t.sources[i]
		// A JSON number has one meaning, and says nothing of how the strings beside it are written.
		if s.node != nil && s.node.Kind == jsontree.Number {
			if kind == value.Number && s.node.Rat() != nil {
				found.matches = append(found.matches, value.Match{Start: s.start, End: s.end, Readings: []value.Reading{{Value: s.content}}})
			}
			continue
		}
		for _, match := range value.Scan(kind, s.content) {
			match.Start, match.End = s.toRendered(match.Start), s.toRendered(match.End)
			found.matches = append(found.matches, match)
		}
	}
	found.convention = agreed(found.matches, func(m value.Match) string { return m.Shows })
	found.offset = agreed(found.matches, func(m value.Match) string { return strings.Replace(m.Offset, "+00:00", "Z", 1) })
	if t.scans == nil {
		t.scans = map[value.Kind]*scan{}
	}
	t.scans[kind] = found
	return found
}

func agreed(matches []value.Match, evidence func(value.Match) string) (only string) {
	for _, match := range matches {
		shown := evidence(match)
		if shown != "" && only != "" && shown != only {
			return ""
		}
		only = cmp.Or(only, shown)
	}
	return only
}

func (f *Field) parsedSpans(t *Text, o Options) []Span {
	var spans []Span
	for _, match := range t.scan(f.Kind).matches {
		values, ambiguity := f.read(t, match, o)
		at := slices.IndexFunc(values, func(v jsontree.Node) bool { return broken(f.rules, &v) == "" })
		if at < 0 {
			continue
		}
		span := Span{Start: match.Start, End: match.End, Ambiguity: ambiguity}
		if ambiguity == "" {
			span.Value = values[at].JSON()
		}
		spans = append(spans, span)
	}
	return spans
}

// read returns the values that a match may stand for. Without an ambiguity they are spellings of one value, the
// best first. An option outranks the text's own evidence. Bounds never settle an ambiguity: "1,250" under a
// maximum of 1000 is more likely too large than 1.25.
func (f *Field) read(t *Text, match value.Match, o Options) (values []jsontree.Node, ambiguity string) {
	if f.Kind == value.Number {
		return f.readNumber(match.Read(cmp.Or(o.DecimalMark, t.scan(value.Number).convention)))
	}
	readings := match.Readings
	if len(readings) > 1 {
		if readings = match.ReadDate(cmp.Or(o.DateOrder, t.scan(value.Date).convention)); len(readings) > 1 {
			ambiguity = AmbiguousDate
		}
	}
	offset := ""
	if f.Kind == value.Time || f.Kind == value.DateTime {
		if offset = cmp.Or(match.Offset, strings.ToUpper(o.DefaultOffset)); offset == "" && !match.UnknownZone {
			offset = t.scan(value.Time).offset
		}
		if offset == "" {
			offset, ambiguity = "Z", cmp.Or(ambiguity, MissingOffset)
		}
	}
	for _, reading := range readings {
		for _, spelling := range f.spellings(reading.Value + offset) {
			values = append(values, jsontree.Node{Kind: jsontree.String, Text: spelling})
		}
	}
	return values, ambiguity
}

// spellings adds the same instant in UTC, for patterns such as zod's that allow no other offset.
func (f *Field) spellings(s string) []string {
	if f.Kind == value.DateTime && f.pattern != nil {
		if instant, err := time.Parse(time.RFC3339Nano, s); err == nil {
			return []string{s, instant.UTC().Format(time.RFC3339Nano), instant.UTC().Format("2006-01-02T15:04:05.000Z")}
		}
	}
	return []string{s}
}

func (f *Field) readNumber(readings []value.Reading) (values []jsontree.Node, ambiguity string) {
	for _, reading := range readings {
		v := jsontree.Node{Kind: jsontree.Number, Text: reading.Value}
		if f.Integer && strings.ContainsAny(v.Text, ".eE") {
			// Nobody writes an integer with three decimals, so "1,000" has one reading here.
			if len(readings) > 1 || !isWhole(&v) {
				continue
			}
			v.Text = v.Rat().RatString()
		}
		values = append(values, v)
	}
	if len(values) > 1 {
		ambiguity = AmbiguousNumber
	}
	return values, ambiguity
}
