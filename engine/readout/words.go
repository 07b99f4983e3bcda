package readout

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"deg/engine/tokenizer"
)

// words is the text as plain tokens, with the places where a span may begin and end.
type words struct {
	text    string
	tokens  []int32
	offsets []tokenizer.Offset
	edges   []bool // before each token and after the last
	starts  map[string][]start
}

func (j *Job) indexWords() (*words, error) {
	if j.words != nil {
		return j.words, nil
	}
	w := &words{text: j.text.String(), starts: map[string][]start{}}
	var err error
	if w.tokens, w.offsets, err = j.Tokenizer.EncodeOffsets(w.text); err != nil {
		return nil, err
	}
	w.edges = make([]bool, len(w.tokens)+1)
	for i := range w.edges {
		w.edges[i] = i == 0 || i == len(w.tokens) || w.offsets[i].Start >= w.offsets[i-1].End && isEdge(w.text, w.offsets[i].Start)
	}
	j.words = w
	return w, nil
}

const zeroWidthJoiner = '\u200d'

// isEdge reports whether a place is outside any word, number or accented or joined character. Scripts that put no
// spaces between words have an edge after every character.
func isEdge(text string, at int) bool {
	before, size := utf8.DecodeLastRuneInString(text[:at])
	after, afterSize := utf8.DecodeRuneInString(text[at:])
	if unicode.IsMark(after) || before == zeroWidthJoiner || after == zeroWidthJoiner || 0x1f3fb <= after && after <= 0x1f3ff {
		return false
	}
	earlier, _ := utf8.DecodeLastRuneInString(text[:at-size])
	later, _ := utf8.DecodeRuneInString(text[at+afterSize:])
	inNumber := func(x, mark, y rune) bool {
		return unicode.IsDigit(x) && (mark == '.' || mark == ',') && unicode.IsDigit(y)
	}
	return (!inWord(before) || !inWord(after)) && !inNumber(earlier, before, after) && !inNumber(before, after, later)
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) &&
		(r < 0xe00 || !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// byteAt is where token i starts, with all of the text between the first and the last.
func (w *words) byteAt(i int) int {
	switch i {
	case 0:
		return 0
	case len(w.tokens):
		return len(w.text)
	}
	return w.offsets[i].Start
}

// edgeNear moves i back to an edge if one is close and after floor.
func (w *words) edgeNear(i, floor int) int {
	for at := i; at > max(floor, i-32); at-- {
		if w.edges[at] {
			return at
		}
	}
	return i
}

// start is where a span may begin. A word is spelt differently at the start of an answer than within the text, so
// its tokens there are head, and the text's own carry on from next.
type start struct {
	at   int
	head []int32
	next int
}

// startsIn lists the starts within a range of bytes, for spans that follow lead.
func (w *words) startsIn(t *tokenizer.Tokenizer, lead string, from, to int) ([]start, error) {
	starts, known := w.starts[lead]
	for i, next := 0, 1; !known && i < len(w.tokens); i, next = next, next+1 {
		for !w.edges[next] {
			next++
		}
		end := w.offsets[next-1].End
		word := strings.TrimLeftFunc(w.text[w.offsets[i].Start:end], unicode.IsSpace)
		if word == "" {
			continue
		}
		head, err := t.Encode(lead + word)
		if err != nil {
			return nil, err
		}
		if len(head) > 0 {
			starts = append(starts, start{end - len(word), head, next})
		}
	}
	w.starts[lead] = starts
	index := func(at int) int { return sort.Search(len(starts), func(i int) bool { return starts[i].at >= at }) }
	return starts[index(from):index(to)], nil
}

// endBefore gives where a span ends if token i is the first after it, or 0 if none may end there.
func (w *words) endBefore(i int) int {
	if !w.edges[i] {
		return 0
	}
	last := w.offsets[i-1]
	if kept := len(strings.TrimRightFunc(w.text[last.Start:last.End], unicode.IsSpace)); kept > 0 {
		return last.Start + kept
	}
	return 0
}
