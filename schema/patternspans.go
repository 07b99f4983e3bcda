package schema

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"deg/schema/value"
)

// edge grades a place where a span could begin or end, the most natural first.
type edge int

const (
	wordEdge   edge = iota // between words, or at punctuation
	scriptEdge             // between a letter and a digit, as in "INV2024"
	anyEdge                // within a word or number
)

// These bound the bytes read from each start, which keeps a scan linear in the text.
const (
	narrowReach = 2048
	freeReach   = 256
)

// patternSpans lists the matches with the most natural edges that any match has. Only a required field gets a
// piece of a word or number, since for another the truthful answer is that the value is absent.
func (f *Field) patternSpans(t *Text) (spans []Span, err error) {
	worst := anyEdge
	if f.MayBeAbsent() {
		worst = scriptEdge
	}
	for grade := wordEdge; grade <= worst && len(spans) == 0 && err == nil; grade++ {
		for i := 0; i < len(t.sources) && err == nil; i++ {
			spans, err = f.appendMatches(spans, t, &t.sources[i], grade)
		}
	}
	return spans, err
}

func (f *Field) appendMatches(spans []Span, t *Text, s *source, grade edge) ([]Span, error) {
	machine, narrow, reach := f.pattern.Machine(), f.pattern.Narrow(), freeReach
	if narrow {
		reach = narrowReach
	}
	reach = min(max(reach, 2*f.MinLength), utf8.UTFMax*f.MaxLength)
	// A match of a pattern such as ^\S+$ would otherwise be listed at every pair of edges within it.
	const maxEnds = 16
	var ends []int
	for start, first := range s.content {
		if _, alive := machine.Step(machine.Start(), first); !alive || gradeEdge(s.content, start) > grade ||
			grade < anyEdge && unicode.IsSpace(first) {
			continue
		}
		stop := min(start+reach, len(s.content))
		for stop < len(s.content) && !utf8.RuneStart(s.content[stop]) {
			stop--
		}
		ends = ends[:0]
		length, counted := 0, 0
		err := machine.Prefixes(s.content[start:stop], func(size int) bool {
			end := start + size
			length, counted = length+utf8.RuneCountInString(s.content[start+counted:end]), size
			if length >= f.MinLength && endsWell(s.content, end, grade, narrow) {
				ends = append(ends[:min(len(ends), maxEnds-1)], end)
			}
			return length < f.MaxLength && (narrow || len(ends) == 0)
		})
		if err != nil {
			return nil, err
		}
		for _, end := range ends {
			span, valid := f.Copy(t, s.toRendered(start), s.toRendered(end))
			if last := len(spans) - 1; valid && !narrow && last >= 0 && spans[last].End == span.End {
				// The earlier span only adds words before the match.
				if start > 0 && endsWithSpace(s.content[:start]) || value.Unspaced(first) {
					spans[last] = span
				}
			} else if valid {
				spans = append(spans, span)
			}
		}
	}
	return spans, machine.Err()
}

func endsWithSpace(s string) bool {
	last, _ := utf8.DecodeLastRuneInString(s)
	return unicode.IsSpace(last)
}

// endsWell also makes free text run on to the end of its word, so that ^https?:// gives the whole address.
func endsWell(content string, end int, grade edge, narrow bool) bool {
	if grade == anyEdge {
		return true
	}
	if gradeEdge(content, end) > grade || endsWithSpace(content[:end]) {
		return false
	}
	const maxPunctuation = 4
	after := content[end:min(end+maxPunctuation+utf8.UTFMax, len(content))]
	next, size := utf8.DecodeRuneInString(strings.TrimLeft(after, `.,;:!?)]"'`))
	return narrow || size == 0 || unicode.IsSpace(next) || next >= utf8.RuneSelf
}

func gradeEdge(s string, at int) edge {
	before, beforeSize := utf8.DecodeLastRuneInString(s[:at])
	after, afterSize := utf8.DecodeRuneInString(s[at:])
	further, _ := utf8.DecodeRuneInString(s[at+afterSize:])
	earlier, _ := utf8.DecodeLastRuneInString(s[:at-beforeSize])
	inWord := func(r rune) bool {
		return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !value.Unspaced(r)
	}
	isMark := func(r rune) bool { return r == '.' || r == ',' }
	switch {
	case at > 0 && unicode.IsMark(after):
		return anyEdge
	case unicode.IsDigit(before) && isMark(after) && unicode.IsDigit(further),
		unicode.IsDigit(earlier) && isMark(before) && unicode.IsDigit(after):
		return scriptEdge
	case !inWord(before) || !inWord(after):
		return wordEdge
	case unicode.IsDigit(before) != unicode.IsDigit(after):
		return scriptEdge
	}
	return anyEdge
}
