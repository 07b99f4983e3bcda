package readout

import "deg/engine/scheduler"

// window is a piece of the text that the model reads as one context.
type window struct {
	tokens   []int32
	from, to int // bytes of the text
	// A list takes from a window the rows that start between the middles of its overlaps.
	ownFrom, ownTo int
	node           *scheduler.Node
}

// view is the part of a window that a field may copy from.
type view struct {
	*window
	from, to int
}

// cutWindows depends on the text alone, so that no answer changes with the other fields.
func (j *Job) cutWindows() error {
	text := j.text.String()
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
	for first := 0; ; {
		w := &window{from: words.byteAt(first)}
		// The format's framing and escaping can make a piece longer than it was within the whole.
		last := min(total, first+length)
		for ; ; last = first + (last-first)*j.reach/(len(w.tokens)+8) {
			last = words.edgeNear(last, first)
			w.to = words.byteAt(last)
			if w.tokens, err = j.ContextTokens(text[w.from:w.to]); err != nil {
				return err
			}
			if len(w.tokens) <= j.reach {
				break
			}
		}
		if n := len(j.windows); n > 0 {
			w.ownFrom = (w.from + j.windows[n-1].to) / 2
			j.windows[n-1].ownTo = w.ownFrom
		}
		w.ownTo, j.windows = len(text), append(j.windows, w)
		if last == total {
			return nil
		}
		first = words.edgeNear(last-min(j.reach/8, (last-first)/2), first)
	}
}
