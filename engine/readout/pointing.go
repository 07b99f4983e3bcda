package readout

import (
	"slices"
	"unicode/utf8"

	"deg/engine/heads"
	"deg/schema"
)

// pointing is a search by heads, in one view, for the spans that a field could copy.
type pointing struct {
	asking
	// asked words the question, and field says what a span must be. They differ for a list.
	asked, field *schema.Field
	question     []int32
	view         view
	mention      schema.Span

	units      []unit // of the view
	first, end int    // their place in the window
	spelling
	// given holds the spans that the schema package found: all that a typed field can take.
	given []scoredSpan
}

// scoredSpan runs from one of a view's units to another.
type scoredSpan struct {
	first, last int
	score       float64
	typed       *schema.Span
}

func (a scoredSpan) overlaps(b scoredSpan) bool { return a.first <= b.last && b.first <= a.last }

func (j *Job) newPointing(a asking, asked, f *schema.Field, v view, in scope) (*pointing, error) {
	l, err := j.layoutOf(v.window)
	if err != nil {
		return nil, err
	}
	p := &pointing{asking: a, asked: asked, field: f, view: v, mention: in.mention}
	if p.question, err = j.question(a, asked.Name, asked.Description, in.subject); err != nil {
		return nil, err
	}
	p.first, p.end = l.within(v.from, v.to)
	p.units, p.spelling = l.units[p.first:p.end], l.spell(p.first, p.end)
	spans, err := j.listedIn(f, v)
	if !f.Typed() {
		err = nil // matches that are too many to list matter only if no free span will do
	}
	if span, found := j.articleBefore(f, v, in); found {
		spans = append(slices.Clip(spans), span)
	}
	for i, span := range spans {
		if first, end := l.within(span.Start, span.End); p.first <= first && first < min(end, p.end) {
			p.given = append(p.given, scoredSpan{first: first - p.first, last: min(end, p.end) - 1 - p.first, typed: &spans[i]})
		}
	}
	if err == nil {
		err = j.checkBranch(f, len(p.question))
	}
	return p, err
}

// hopeless reports whether there is nothing to point at.
func (p *pointing) hopeless() bool { return len(p.units) == 0 || p.field.Typed() && len(p.given) == 0 }

// pointed is the heads' scores for a view's units.
type pointed struct {
	scores, none *heads.Value
	inside       []float64 // the sum of Inside up to each unit
}

func (p *pointing) point(s *sight, question heads.Branches, listed *heads.Value) (r pointed) {
	spelled := s.tape.Means(listed, len(p.units), 1, func(i, _ int) []int { return p.spelled[i : i+1] })
	clues := wordClues(s.window.layout, p.first, p.end, p.asked, p.mention)
	r.scores, r.none = s.heads.Point(s.tape, question, s.setting(p.asking, p.mention), s.allWords().Part(p.first, p.end), clues, spelled)
	sum := 0.0
	for i := range p.units {
		sum += float64(r.scores.Row(i)[heads.Inside])
		r.inside = append(r.inside, sum)
	}
	return r
}

// odds is a span's log-odds against giving none.
func (r pointed) odds(first, last int) float64 {
	return float64(r.scores.Row(first)[heads.Start]+r.scores.Row(last)[heads.End]-r.none.Values[0]) + r.inside[last] - r.inside[first]
}

// spans scores the given spans and, for free text, the best few ends of every start.
func (p *pointing) spans(text *schema.Text, r pointed) []scoredSpan {
	const ends, hopeless = 4, -40
	spans := slices.Clone(p.given)
	for i, span := range spans {
		spans[i].score = r.odds(span.first, span.last)
	}
	for first := 0; first < len(p.units) && !p.field.Typed(); first++ {
		from := p.units[first].from
		if from == p.units[first].to {
			continue
		}
		var best [ends + 1]scoredSpan
		found, tokens, limit := 0, 0, min(text.Limit(from), from+utf8.UTFMax*min(p.field.MaxLength, 1<<20))
		for last := first; last < len(p.units) && p.units[last].to <= limit && tokens < longestSpan; last++ {
			u := &p.units[last]
			if tokens += u.size; !u.closes || u.to-from < p.field.MinLength {
				continue
			}
			if found > 0 && r.inside[last]-r.inside[first] < hopeless {
				break
			}
			span, at := scoredSpan{first: first, last: last, score: r.odds(first, last)}, found
			for ; at > 0 && best[at-1].score < span.score; at-- {
				best[at] = best[at-1]
			}
			best[at], found = span, min(ends, found+1)
		}
		spans = append(spans, best[:found]...)
	}
	return spans
}

// copied gives a span's value, if the field can take it.
func (p *pointing) copied(text *schema.Text, span scoredSpan) (schema.Span, bool) {
	if span.typed != nil {
		return *span.typed, true
	}
	return p.field.Copy(text, p.units[span.first].from, p.units[span.last].to)
}
