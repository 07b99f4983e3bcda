package readout

import (
	"deg/schema"
)

// extract copies the best span of any window. Whether there is a value at all is decided apart from which it is.
func (t task) extract(f *schema.Field, answer *schema.Answer, in scope) error {
	if a, tuned := t.skillFor(f); tuned {
		return t.point(a, f, answer, in)
	}
	how := &t.Spans
	question, err := t.Ask(&how.Asking, f, in.subject)
	if err == nil {
		err = t.checkBranch(f, len(question)+longestSpan)
	}
	if err != nil {
		return err
	}
	results := make([]found, len(in.views))
	err = t.each(len(results), func(t task, i int) error {
		c, err := t.candidatesFor(f, in.views[i], how)
		if err != nil {
			return err
		}
		if err := c.offerArticle(in, how.Lead); err != nil {
			return err
		}
		if in.anchor != nil {
			c.rejects = func(span schema.Span) bool {
				return span.Start == in.anchored.Span.Start && span.End == in.anchored.Span.End
			}
		}
		results[i], err = t.search(in.views[i].node.Extend(question...), c, how)
		if c.rejects != nil && !results[i].ok && !f.MayBeAbsent() && err == nil {
			c.rejects = nil // a required field may repeat its row's anchor if there is nothing else
			results[i], err = t.search(in.views[i].node.Extend(question...), c, how)
		}
		return err
	})
	best := results[0]
	for _, result := range results[1:] {
		if result.ok && (!best.ok || result.score > best.score) {
			best = result
		}
	}
	*answer = best.answer(best.odds(t.presence(f, how)))
	if best.ok {
		settleAbsence(f, answer)
	}
	return err
}

// answer is the span as an answer, before its absence is weighed in.
func (f found) answer(presence float64) schema.Answer {
	if !f.ok {
		return schema.Answer{NullReason: schema.NoValidSpan, Absence: 1, Confidence: 1}
	}
	return schema.Answer{Span: f.span, Confidence: f.share, Absence: 1 - presence}
}
