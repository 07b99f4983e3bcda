package readout

import (
	"cmp"
	"slices"
	"strings"

	"deg/schema"
)

// anchor is the span that a row of a list hangs on.
type anchor struct {
	schema.Answer
	view view
}

// anchorField picks the field whose spans tell a list's rows apart: the item itself, or its first copied member, the
// required before the others and text before typed values. An integer beside a choice is likely to count
// that thing, often unsaid. Rows with no other member hang on a mention.
func anchorField(item *schema.Field) (hinge *schema.Field, copied bool) {
	if item.Mode == schema.Extract {
		return item, true
	}
	var byRank [4]*schema.Field
	chooses := slices.ContainsFunc(item.Fields, func(member *schema.Field) bool { return member.Mode == schema.Choice })
	for _, member := range item.Fields {
		if item.Mode != schema.Union && member.Mode == schema.Extract && (!member.Integer || !chooses) {
			rank := min(1, len(member.Kind))
			if member.MayBeAbsent() {
				rank += 2
			}
			byRank[rank] = cmp.Or(byRank[rank], member)
		}
	}
	hinge = cmp.Or(byRank[:]...)
	return cmp.Or(hinge, mentionOf(item)), hinge != nil
}

func distinctRows(f, hinge *schema.Field) bool { return f.Entries || f.UniqueItems && hinge == f.Item }

// listQuestion is the field that words what a list's anchors are.
func listQuestion(f, hinge *schema.Field) *schema.Field {
	question := mentionOf(f)
	if hinge.Description != f.Description {
		question.Description = strings.TrimSpace(f.Description + " " + hinge.Description)
	}
	return question
}

// list finds the rows' anchors one after another, puts them in the text's order, and then fills all rows at once,
// each from the text around its anchor.
func (t task) list(f *schema.Field, answer *schema.Answer, in scope) error {
	hinge, _ := anchorField(f.Item)
	most := min(f.MaxItems, t.limits.Rows)
	byWindow, absences := make([][]anchor, len(in.views)), make([]float64, len(in.views))
	err := t.each(len(in.views), func(t task, i int) (err error) {
		byWindow[i], absences[i], err = t.anchors(f, hinge, in.views[i], in, most+1)
		return err
	})
	if err != nil {
		return err
	}
	answer.Absence, answer.Confidence = slices.Min(absences), 1
	if f.MayBeAbsent() && answer.Absence > 0.5 {
		settleAbsence(f, answer)
		return nil
	}

	// Rows that the model doubted are there only to make up minItems.
	anchors := joinRows(byWindow, distinctRows(f, hinge))
	slices.SortStableFunc(anchors, func(a, b anchor) int { return cmp.Compare(a.Absence, b.Absence) })
	for len(anchors) > f.MinItems && anchors[len(anchors)-1].Absence > 0.5 {
		anchors = anchors[:len(anchors)-1]
	}
	slices.SortFunc(anchors, func(a, b anchor) int { return a.Span.Start - b.Span.Start })
	if len(anchors) == 0 {
		answer.Confidence = answer.Absence
	}
	answer.Capped, answer.Children = len(anchors) > most, make([]*schema.Answer, min(len(anchors), most))
	views := rowViews(t.text.String(), anchors)
	return t.each(len(answer.Children), func(t task, i int) error {
		a, row := &anchors[i], &schema.Answer{}
		answer.Children[i], answer.Confidence = row, min(answer.Confidence, 1-a.Absence)
		a.LikelyAbsent, a.Confidence = a.Absence > 0.5, a.Confidence*(1-a.Absence)
		return t.fill(f.Item, row, t.rowScope(f, in, a, views[i], row))
	})
}

func (j *Job) rowScope(f *schema.Field, in scope, a *anchor, v view, row *schema.Answer) scope {
	within := scope{views: []view{v}, subject: j.subject(a.Span), mention: a.Span, rows: append(slices.Clip(in.rows), row)}
	if hinge, copied := anchorField(f.Item); copied {
		within.anchor, within.anchored = hinge, &a.Answer
	}
	return within
}

// longestSubject bounds, in bytes, how much of its anchor a row's questions quote.
const longestSubject = 160

func (j *Job) subject(span schema.Span) string {
	return strings.ToValidUTF8(j.text.String()[span.Start:min(span.End, span.Start+longestSubject)], "")
}

// recalled is how many tokens of earlier rows a list's prompt may hold before it starts afresh.
const recalled = 512

// anchors reads a list out of one view, each row seeing those before it. It also gives the probability of none.
func (t task) anchors(f, hinge *schema.Field, v view, in scope, most int) (anchors []anchor, absence float64, err error) {
	if a, tuned := t.skillFor(listQuestion(f, hinge)); tuned {
		return t.pointAnchors(a, f, hinge, v, in, most)
	}
	how := &t.Rows
	question, err := t.Ask(&how.Asking, listQuestion(f, hinge), in.subject)
	if err == nil {
		err = t.checkBranch(f, len(question)+recalled+2*longestSpan)
	}
	if err != nil {
		return nil, 0, err
	}
	c, err := t.candidatesFor(hinge, v, how)
	if err != nil {
		return nil, 0, err
	}
	if in.anchor != nil {
		c.take(in.anchored.Span)
	}
	values := map[string]bool{}
	c.rejects = func(span schema.Span) bool { return values[span.Value] }

	var earlier []int32
	for odds, absence := how.Presence, 1.0; ; odds = how.More {
		best, err := t.search(v.node.Extend(question...).Extend(earlier...), c, how)
		presence := best.odds(odds)
		if earlier == nil {
			absence = 1 - presence
		}
		if err != nil || !best.ok || presence < 0.5 && len(anchors) >= f.MinItems {
			return anchors, absence, err
		}
		if len(in.rows) > 0 || v.ownFrom <= best.span.Start && best.span.Start < v.ownTo {
			if anchors = append(anchors, anchor{best.answer(presence), v}); len(anchors) == most {
				return anchors, absence, nil
			}
		}
		c.take(best.span)
		values[best.span.Value] = distinctRows(f, hinge)
		row, err := t.Tokenizer.Encode(how.Lead + t.subject(best.span))
		if err != nil {
			return nil, 0, err
		}
		if len(earlier) > recalled {
			earlier = earlier[:0]
		}
		earlier = slices.Concat(earlier, row, how.BetweenTokens)
	}
}
