package readout

import (
	"slices"
	"strings"
	"unicode"
)

// joinRows puts the windows' anchors together. Of two that overlap, or are equal where rows must be distinct, the
// earlier stays, unless the model doubted only that one.
func joinRows(byWindow [][]anchor, distinct bool) (joined []anchor) {
	anchors := slices.Concat(byWindow...)
	slices.SortFunc(anchors, func(a, b anchor) int { return a.Span.Start - b.Span.Start })
	var taken spanSet
	values := map[string]bool{}
	for _, doubted := range []bool{false, true} {
		for _, a := range anchors {
			if (a.Absence > 0.5) == doubted && !taken.overlaps(a.Span) && (!distinct || !values[a.Span.Value]) {
				taken.add(a.Span)
				joined, values[a.Span.Value] = append(joined, a), true
			}
		}
	}
	return joined
}

// rowViews gives each row the text that belongs to it. Rows on one line share what lies between their anchors.
// Others part at a line break, where the next record seems to begin.
func rowViews(text string, anchors []anchor) []view {
	views := make([]view, len(anchors))
	for i, a := range anchors {
		views[i] = a.view
	}
	for i := 1; i < len(anchors); i++ {
		earlier, later := anchors[i-1].Span, anchors[i].Span
		end, start := later.Start, earlier.End
		if between := linesBefore(text, earlier.End, later.Start); len(between) > 0 {
			above := linesBefore(text, max(anchors[i-1].view.from-1, earlier.Start-longestLeadIn, 0), earlier.Start)
			if anchors[i-1].view.from == 0 && earlier.Start <= longestLeadIn {
				above = append(above, 0)
			}
			lead := leadIn(text, above, between)
			end, start = between[lead], between[lead]
			if i == 1 && lead < len(above) {
				views[0].from = max(views[0].from, above[lead])
			}
		}
		views[i-1].to = max(earlier.End, min(views[i-1].to, end))
		views[i].from = min(later.Start, max(views[i].from, start))
	}
	return views
}

// longestLeadIn bounds, in bytes, how far above an anchor its record's first line is looked for.
const longestLeadIn = 4096

// linesBefore lists where the lines that follow a break between two places start, the last first.
func linesBefore(text string, from, to int) (starts []int) {
	for to > from {
		at := strings.LastIndexByte(text[from:to], '\n')
		if at < 0 {
			break
		}
		to = from + at
		starts = append(starts, to+1)
	}
	return starts
}

// leadIn counts the lines above an anchor's own that belong to its record. It gets those lines and the ones above
// the anchor before, each list starting with the anchor's own. A record begins after a blank line, or else on the
// least indented one, as in JSON, or else with the lines whose labels repeat those of the record before.
func leadIn(text string, above, between []int) (lead int) {
	line := func(start int) string {
		first, _, _ := strings.Cut(text[start:], "\n")
		return first
	}
	indent := func(start int) int { return len(text[start:]) - len(strings.TrimLeft(text[start:], " \t")) }
	label := func(start int) string {
		trimmed := strings.TrimLeftFunc(line(start), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return trimmed[:len(trimmed)-len(strings.TrimLeftFunc(trimmed, unicode.IsLetter))]
	}
	for i, start := range between[1:] {
		if strings.TrimSpace(line(start)) == "" {
			return i
		}
		if indent(start) < indent(between[lead]) {
			lead = i + 1
		}
	}
	if lead > 0 {
		return lead
	}
	for lead+1 < min(len(above), len(between)) && label(between[lead+1]) != "" && label(between[lead+1]) == label(above[lead+1]) {
		lead++
	}
	return lead
}
