package schema

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"deg/schema/pattern"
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
	narrowReach   = 2048
	freeReach     = 256
	fragmentReach = 64
)

// A scan may read maxScanBytes in all, and each span that it lists counts as spanCost more.
const (
	maxScanBytes = 1 << 26
	spanCost     = 128
)

var errTooManySpans = errors.New("the pattern fits too many spans of this text; set a maxLength or make it stricter")

// patternScan lists the matches of a field's pattern.
type patternScan struct {
	field   *Field
	text    *Text
	machine *pattern.Machine
	narrow  bool
	grade   edge
	spans   []Span
	read    int
}

// patternSpans lists the matches with the most natural edges that any match has. Only a required field gets a
// piece of a word or number, since for another the truthful answer is that the value is absent.
func (f *Field) patternSpans(t *Text) ([]Span, error) {
	worst := anyEdge
	if f.MayBeAbsent() {
		worst = scriptEdge
	}
	p := patternScan{field: f, text: t, machine: f.pattern.Machine(), narrow: f.pattern.Narrow()}
	for ; p.grade <= worst && len(p.spans) == 0; p.grade++ {
		p.read = 0
		for i := range t.sources {
			if err := p.scan(&t.sources[i]); err != nil {
				return nil, err
			}
		}
	}
	return p.spans, p.machine.Err()
}

func (p *patternScan) scan(s *source) error {
	for start, first := range s.content {
		if _, alive := p.machine.Step(p.machine.Start(), first); !alive || gradeEdge(s.content, start) > p.grade ||
			p.grade < anyEdge && unicode.IsSpace(first) {
			continue
		}
		ends, err := p.ends(s.content, start)
		if err != nil {
			return err
		}
		for _, end := range ends {
			p.read += end - start + spanCost
			span, valid := p.field.Copy(p.text, s.toRendered(start), s.toRendered(end))
			switch last := len(p.spans) - 1; {
			case !valid:
			case p.narrow || last < 0 || p.spans[last].End != span.End:
				p.spans = append(p.spans, span)
			case endsWithSpace(s.content[:start]) || value.Unspaced(first):
				p.spans[last] = span // the earlier span only adds words before the match
			}
		}
		if p.read > maxScanBytes {
			return errTooManySpans
		}
	}
	return nil
}

func (p *patternScan) reach() int {
	reach := freeReach
	if p.grade == anyEdge {
		reach = fragmentReach
	} else if p.narrow {
		reach = narrowReach
	}
	return min(max(reach, 2*p.field.MinLength), utf8.UTFMax*p.field.MaxLength)
}

// ends lists where matches from start end: the first for free text, and otherwise the first few and the last.
func (p *patternScan) ends(content string, start int) (ends []int, err error) {
	const maxEnds = 16
	stop := min(start+p.reach(), len(content))
	for stop < len(content) && !utf8.RuneStart(content[stop]) {
		stop--
	}
	length, counted := 0, start
	read, err := p.machine.Prefixes(content[start:stop], func(size int) bool {
		const gradingCost = 8
		end := start + size
		length, counted, p.read = length+utf8.RuneCountInString(content[counted:end]), end, p.read+gradingCost
		if length >= p.field.MinLength && endsWell(content, end, p.grade, p.narrow) {
			ends = append(ends[:min(len(ends), maxEnds-1)], end)
		}
		return length < p.field.MaxLength && (p.narrow || len(ends) == 0)
	})
	p.read += read
	return ends, err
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
