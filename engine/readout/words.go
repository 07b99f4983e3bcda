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
	blank   []bool // the tokens of escapes that stand for white space
	// openings has where each value of a JSON text begins.
	openings []int
	starts   map[string][]start
}

// indexWords tokenises each piece apart, or a token such as `!",` would hide where a JSON string ends, and `\nfoo`
// where a word begins.
func (j *Job) indexWords() (*words, error) {
	if j.words != nil {
		return j.words, nil
	}
	w := &words{text: j.text.String(), starts: map[string][]start{}}
	for piece := range j.text.Pieces() {
		for from := piece.Start; from < piece.End; {
			text := w.text[from:piece.End]
			text = text[:clauseLength(text)]
			tokens, offsets, err := j.Tokenizer.EncodeOffsets(text)
			if err != nil {
				return nil, err
			}
			for i, offset := range offsets {
				w.edges = append(w.edges, i == 0 || offset.Start >= offsets[i-1].End && isEdge(text, offset.Start))
				w.offsets = append(w.offsets, tokenizer.Offset{Start: from + offset.Start, End: from + offset.End})
				w.blank = append(w.blank, piece.Blank)
			}
			w.tokens, from = append(w.tokens, tokens...), from+len(text)
		}
		if piece.Opens {
			w.openings = append(w.openings, piece.Start)
		}
	}
	w.edges = append(w.edges, true)
	j.words = w
	return w, nil
}

// clauseLength stops between a value's own last sign and the sentence's, as in "(UK)." and "Inc.,", which would
// otherwise be one token that no span could end within.
func clauseLength(text string) int {
	for i := 1; i < len(text); i++ {
		if mark := text[i]; (mark == '.' || mark == ',' || mark == ';') && mark != text[i-1] && strings.IndexByte(")]%+.", text[i-1]) >= 0 {
			return i
		}
	}
	return len(text)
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
	if splitsFlag(text, at) {
		return false
	}
	earlier, _ := utf8.DecodeLastRuneInString(text[:at-size])
	later, _ := utf8.DecodeRuneInString(text[at+afterSize:])
	inNumber := func(x, mark, y rune) bool {
		return unicode.IsDigit(x) && (mark == '.' || mark == ',') && unicode.IsDigit(y)
	}
	return (!inWord(before) || !inWord(after)) && !inNumber(earlier, before, after) && !inNumber(before, after, later)
}

// splitsFlag reports whether a place is within one of the pairs of letters that spell flags.
func splitsFlag(text string, at int) bool {
	const size, longestRun = 4, 64
	letter := func(at int) bool {
		r, _ := utf8.DecodeRuneInString(text[at:])
		return 0x1f1e6 <= r && r <= 0x1f1ff
	}
	run := 0
	for run <= longestRun && at >= size*run && letter(at-size*run) {
		run++
	}
	return run > 0 && run%2 == 0
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) &&
		(r < 0xe00 || !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// tokensOn gives the byte that lies so many tokens after another, or before it.
func (w *words) tokensOn(at, tokens int) int {
	i := tokens + sort.Search(len(w.offsets), func(i int) bool { return w.offsets[i].Start >= at })
	if i >= len(w.offsets) {
		return len(w.text)
	}
	return w.offsets[max(0, i)].Start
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
		if word == "" || w.blank[i] {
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
	if !w.edges[i] || w.blank[i-1] {
		return 0
	}
	last := w.offsets[i-1]
	if kept := len(strings.TrimRightFunc(w.text[last.Start:last.End], unicode.IsSpace)); kept > 0 {
		return last.Start + kept
	}
	return 0
}
