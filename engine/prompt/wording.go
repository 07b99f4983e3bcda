package prompt

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words spells an identifier as a person would write it: card_arrival and FindEvents become "card arrival" and
// "find events". Other labels stay as they are.
func words(label string) string {
	if strings.ContainsFunc(label, unicode.IsSpace) {
		return label
	}
	var spaced strings.Builder
	previous := rune(0)
	for _, r := range label {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte('_')
		}
		spaced.WriteRune(r)
		previous = r
	}
	parts := strings.FieldsFunc(spaced.String(), func(r rune) bool { return r == '_' })
	if len(parts) < 2 {
		return label
	}
	return strings.ToLower(strings.Join(parts, " "))
}

// takeLegend moves a description's legend, such as "1 = poor, 2 = fair" or "Buy: wants a ticket. Ask: ...", onto
// the outcomes, and returns what is left. It needs two entries or more, and leaves described outcomes alone.
func takeLegend(description string, outcomes []outcome) string {
	type entry struct{ outcome, from, gloss int }
	var entries []entry
	longestFirst, claimed := make([]int, len(outcomes)), map[int]bool{}
	for i, o := range outcomes {
		if longestFirst[i] = i; o.description != "" {
			return description
		}
	}
	// "very high: ..." is no entry for "high".
	slices.SortStableFunc(longestFirst, func(a, b int) int { return len(outcomes[b].label) - len(outcomes[a].label) })
	for _, i := range longestFirst {
		if from, gloss := findEntry(description, outcomes[i].label, claimed); gloss > 0 {
			entries, claimed[gloss] = append(entries, entry{i, from, gloss}), true
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(a.from-b.from, a.gloss-b.gloss) })
	if len(entries) < 2 {
		return description
	}
	for i, e := range entries {
		end := len(description)
		if i+1 < len(entries) {
			end = max(e.gloss, entries[i+1].from)
		}
		outcomes[e.outcome].description = strings.Trim(description[e.gloss:end], " \t\r\n,;.()")
	}
	return strings.TrimRight(description[:entries[0].from], " \t\r\n,;:(-")
}

// findEntry finds label as a whole word before ":" or "=", and gives its start and that of what follows the sign.
func findEntry(description, label string, claimed map[int]bool) (from, gloss int) {
	for at := 0; label != ""; {
		i := strings.Index(description[at:], label)
		if i < 0 {
			break
		}
		from, at = at+i, at+i+len(label)
		before, _ := utf8.DecodeLastRuneInString(description[:from])
		rest := strings.TrimPrefix(description[at:], " ")
		if (from == 0 || unicode.IsSpace(before) || before == '(') && (strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ": ")) {
			if gloss = len(description) - len(rest) + 1; !claimed[gloss] {
				return from, gloss
			}
		}
	}
	return 0, 0
}
