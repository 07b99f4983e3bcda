package readout

import (
	"cmp"
	"math"
	"slices"

	"deg/engine/heads"
	"deg/schema"
)

// offer is a valid span with its log-odds against giving none.
type offer struct {
	scoredSpan
	span schema.Span
}

// offers reads a view and gives its valid spans, best first: the least many, and all that are not negligible.
func (t task) offers(p *pointing, least int) ([]offer, error) {
	if p.hopeless() {
		return nil, nil
	}
	read := tap(p.view.node.Adapt(p.adapter, p.question...), p.listed)
	if err := cmp.Or(t.wait(), t.abandoned()); err != nil {
		return nil, err
	}
	s := t.sightOf(p.Skill, p.view.window)
	spans := p.spans(t.text, p.point(s, s.branches(read), heads.Constant(row(read.Scores))))
	if slices.ContainsFunc(spans, func(span scoredSpan) bool { return !finite(span.score) }) {
		return nil, errNotFinite
	}
	slices.SortStableFunc(spans, func(a, b scoredSpan) int { return descending(a.score, b.score) })
	var offers []offer
	seen := map[[2]int]bool{} // a pattern's match may also be among the free spans
	for _, scored := range spans {
		if len(offers) >= least && scored.score < negligible {
			break
		}
		if span, ok := p.copied(t.text, scored); ok && !seen[[2]int{span.Start, span.End}] {
			offers, seen[[2]int{span.Start, span.End}] = append(offers, offer{scored, span}), true
		}
	}
	return offers, nil
}

// weigh takes offers that compete for one place, and gives the likeliest value, which may stand in several spans.
func (j *Job) weigh(offers []offer) schema.Answer {
	valueOf := func(o offer) string { // an ambiguous span has no value but its words
		return cmp.Or(o.span.Value, j.text.String()[o.span.Start:o.span.End])
	}
	total, byValue := 0.0, map[string]float64{}
	for _, o := range offers {
		weight := math.Exp(o.score - offers[0].score)
		total, byValue[valueOf(o)] = total+weight, byValue[valueOf(o)]+weight
	}
	best := offers[0]
	for _, o := range offers {
		if byValue[valueOf(o)] > byValue[valueOf(best)] {
			best = o
		}
	}
	return schema.Answer{Span: best.span, Confidence: byValue[valueOf(best)] / total, Absence: sigmoid(-offers[0].score - math.Log(total))}
}

// resortIn gives any valid span that is not taken, with the model's word that it is unlikely.
func (j *Job) resortIn(p *pointing, taken spanSet, rejects func(schema.Span) bool) (schema.Answer, bool, error) {
	c := &candidates{Job: j, field: p.field, view: p.view, all: &group{}, taken: taken, rejects: rejects}
	for _, u := range p.units {
		if u.to > u.from {
			c.all.among = append(c.all.among, &candidate{start: start{at: u.from}})
		}
	}
	span, ok, err := c.lastResort(nil)
	return found{span: span, ok: ok}.answer(0), ok, err
}

// point is extract for a model with heads.
func (t task) point(a asking, f *schema.Field, answer *schema.Answer, in scope) error {
	const considered = 24
	answers := make([]schema.Answer, len(in.views))
	err := t.each(len(answers), func(t task, i int) error {
		p, err := t.newPointing(a, f, f, in.views[i], in)
		if err != nil {
			return err
		}
		offers, err := t.offers(p, considered)
		if err != nil {
			return err
		}
		if len(offers) == 0 {
			answers[i], _, err = t.resortIn(p, nil, nil)
			return err
		}
		answers[i] = t.weigh(offers)
		return nil
	})
	*answer = answers[0]
	for _, other := range answers[1:] {
		if other.NullReason == "" && (answer.NullReason != "" || other.Absence < answer.Absence) {
			*answer = other
		}
	}
	if answer.NullReason == "" {
		settleAbsence(f, answer)
	}
	return err
}

// rivalry indexes offers by place, and returns what gives those that overlap one of them, in their order.
func rivalry(offers []offer) func(offer) []offer {
	byFirst, longest := map[int][]int{}, 0
	for i, o := range offers {
		byFirst[o.first], longest = append(byFirst[o.first], i), max(longest, o.last-o.first)
	}
	return func(of offer) (rivals []offer) {
		var found []int
		for first := of.first - longest; first <= of.last; first++ {
			for _, i := range byFirst[first] {
				if offers[i].overlaps(of.scoredSpan) {
					found = append(found, i)
				}
			}
		}
		slices.Sort(found)
		for _, i := range found {
			rivals = append(rivals, offers[i])
		}
		return rivals
	}
}

// pointAnchors is anchors for a model with heads: one branch scores every span, and those that overlap compete.
func (t task) pointAnchors(a asking, f, hinge *schema.Field, v view, in scope, most int) (anchors []anchor, absence float64, err error) {
	p, err := t.newPointing(a, listQuestion(f, hinge), hinge, v, in)
	if err != nil {
		return nil, 0, err
	}
	offers, err := t.offers(p, 1+32*f.MinItems)
	var taken spanSet
	if in.anchor != nil {
		taken.add(in.anchored.Span)
	}
	values := map[string]bool{}
	rejects := func(span schema.Span) bool { return values[span.Value] }
	unusable := func(o offer) bool { return taken.overlaps(o.span) || rejects(o.span) }
	rivalsOf := rivalry(offers)
	for absence = 1; err == nil; {
		for len(offers) > 0 && unusable(offers[0]) {
			offers = offers[1:]
		}
		var next schema.Answer
		if len(offers) > 0 {
			next = t.weigh(slices.DeleteFunc(rivalsOf(offers[0]), unusable))
			absence = min(absence, next.Absence)
		} else if ok := len(anchors) < f.MinItems; !ok {
			break
		} else if next, ok, err = t.resortIn(p, taken, rejects); !ok {
			break
		}
		taken.add(next.Span)
		if next.Absence > 0.5 && len(anchors) >= f.MinItems {
			continue
		}
		values[next.Span.Value] = distinctRows(f, hinge)
		if len(in.rows) > 0 || v.ownFrom <= next.Span.Start && next.Span.Start < v.ownTo {
			anchors = append(anchors, anchor{next, v})
		}
	}
	// Rows come by their odds here, and a list that is cut short must keep its first.
	if len(anchors) > most {
		slices.SortFunc(anchors, func(a, b anchor) int { return a.Span.Start - b.Span.Start })
		anchors = anchors[:most]
	}
	return anchors, absence, err
}
