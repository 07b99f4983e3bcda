package readout

import (
	"fmt"
	"unicode/utf8"

	"deg/engine/scheduler"
)

// window is a piece of the text that the model reads as one context.
type window struct {
	tokens   []int32
	from, to int // bytes of the text
	// A list takes from a window the rows that start between the middles of its overlaps.
	ownFrom, ownTo int
	node           *scheduler.Node
	layout         *layout // made when heads first need it
}

// view is the part of a window that a field may copy from.
type view struct {
	*window
	from, to int
}

// cutWindows depends on the text alone, so that no answer changes with the other fields.
func (j *Job) cutWindows() error {
	text := j.text.String()
	if tokens := j.plainlyOver(text, j.limits.ContextTokens); tokens > 0 {
		return tooLong("", "the context has about %d tokens, which exceeds the token limit of %d", tokens, j.limits.ContextTokens)
	}
	whole, err := j.ContextTokens(text)
	if err != nil {
		return err
	}
	frame, err := j.ContextTokens("")
	if j.Cost.ContextTokens = max(0, len(whole)-len(frame)); j.Cost.ContextTokens > j.limits.ContextTokens {
		return tooLong("", "the context has %d tokens, which exceeds the token limit of %d", j.Cost.ContextTokens, j.limits.ContextTokens)
	}
	if err != nil || len(whole) <= j.reach {
		j.windows = []*window{{tokens: whole, to: len(text), ownTo: len(text)}}
		return err
	}

	words, err := j.indexWords()
	if err != nil {
		return err
	}
	total := len(words.tokens)
	count := (total + j.reach*7/8 - 1) / (j.reach * 7 / 8)
	length := min(j.reach, (total+count-1)/count+j.reach/8)
	for from, read := 0, 0; read < len(text); {
		w, err := j.windowFrom(from, read, words.tokensOn(from, length))
		if err != nil {
			return err
		}
		if n := len(j.windows); n > 0 {
			w.ownFrom = (w.from + read) / 2
			j.windows[n-1].ownTo = w.ownFrom
		}
		w.ownTo, j.windows, read = len(text), append(j.windows, w), w.to
		from = edgeNear(text, min(w.to, max(words.tokensOn(w.to, -j.reach/8), (w.from+w.to)/2)), w.from)
	}
	return nil
}

// windowFrom gives a window within reach that ends as near to as it can, and past what has been read. The format's
// framing and escaping can make a piece longer than it was within the whole.
func (j *Job) windowFrom(from, read, to int) (*window, error) {
	text := j.text.String()
	_, size := utf8.DecodeRuneInString(text[read:])
	for least := read + size; ; {
		to = edgeNear(text, max(least, to), least)
		tokens, err := j.ContextTokens(text[from:to])
		switch {
		case err != nil || len(tokens) <= j.reach:
			return &window{tokens: tokens, from: from, to: to}, err
		case to > least:
			to = from + (to-from)*j.reach/(len(tokens)+8)
		case from < read:
			from = read
		default:
			return nil, fmt.Errorf("a reach of %d tokens leaves the prompt format %s no room for text", j.reach, j.Name)
		}
	}
}

// edgeNear moves a place back to an edge if one is close and after floor, and else to the start of its character.
func edgeNear(text string, at, floor int) int {
	const nearBytes = 128
	if at == len(text) {
		return at
	}
	for !utf8.RuneStart(text[at]) {
		at--
	}
	for edge := at; edge > max(floor, at-nearBytes); edge-- {
		if utf8.RuneStart(text[edge]) && isEdge(text, edge) {
			return edge
		}
	}
	return at
}
