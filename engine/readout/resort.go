package readout

import (
	"slices"
	"sort"

	"deg/schema"
)

// resortBytes bounds how much text lastResort tries in all.
const resortBytes = 1 << 24

// lastResort looks for any valid span when the search has found none, as happens where lengths or a pattern admit
// few. It tries the likeliest beginnings first, and cuts words or runs past the window's end if it must.
func (c *candidates) lastResort(likeliest []*candidate) (schema.Span, bool, error) {
	to := c.view.to
	if to == c.view.window.to {
		to = len(c.text.String())
	}
	usable := func(span schema.Span) bool { return span.End <= to && c.usable(span) }
	spans, err := c.listedIn(c.field, c.view)
	if i := slices.IndexFunc(spans, usable); i >= 0 {
		return spans[i], true, nil
	}
	if err != nil || c.field.Typed() || c.field.Constraint() != nil {
		return schema.Span{}, false, err
	}
	var starts []int
	for _, of := range likeliest[:min(len(likeliest), 64)] {
		starts = append(starts, of.at)
	}
	// The longest spans begin where a value does, so those come before the other words.
	openings := c.words.openings
	starts = append(append(starts, c.view.from), openings[sort.SearchInts(openings, c.view.from):sort.SearchInts(openings, c.view.to)]...)
	for _, of := range c.all.among {
		starts = append(starts, of.at)
	}
	for i, tried := 0, 0; i < len(starts) && tried < resortBytes; i++ {
		start := starts[i]
		if limit := min(to, c.text.Limit(start)); limit-start >= max(1, c.field.MinLength) {
			end := c.shortestEnd(start, limit)
			if span, ok := c.field.Copy(c.text, start, end); ok && usable(span) {
				return span, true, nil
			}
			tried += end - start
		}
	}
	return schema.Span{}, false, nil
}

// shortestEnd gives the first edge at which a span is long enough, as far as its limit and maxLength allow.
func (c *candidates) shortestEnd(start, limit int) int {
	length := max(1, c.field.MinLength)
	end, _ := c.text.Advance(start, length)
	for ; end < limit && length < c.field.MaxLength && !isEdge(c.text.String(), end); length++ {
		end, _ = c.text.Advance(end, 1)
	}
	return end
}
