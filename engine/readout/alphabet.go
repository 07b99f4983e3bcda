package readout

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"deg/engine/prompt"
	"deg/kernels"
	"deg/schema/pattern"
)

// mask is a set of tokens, as kernels.Read wants it.
type mask []uint32

func (m mask) add(token int32) { m[token/32] |= 1 << (token % 32) }

func (m mask) has(token int32) bool { return m[token/32]>>(token%32)&1 == 1 }

func (m mask) with(tokens []int32) mask {
	m = slices.Clone(m)
	for _, token := range tokens {
		m.add(token)
	}
	return m
}

func (m mask) and(other mask) mask {
	m = slices.Clone(m)
	for i := range m {
		m[i] &= other[i]
	}
	return m
}

func (m mask) empty() bool { return slices.Max(m) == 0 }

// alphabet sorts a vocabulary by what may be written where.
type alphabet struct {
	spelling func(int32) []byte
	size     int
	// whole lists the tokens made of whole characters, and tails those that start within one.
	whole, tails []int32
	// breaks holds the tokens that end an item of a list, and ends those that end the text.
	breaks, ends []int32
	plain        map[manner]mask
}

// manner is what the next token may do where the text so far is whole characters and no pattern applies.
type manner struct{ blank, oneLine, end bool }

func newAlphabet(p *prompt.Prompter) *alphabet {
	a := &alphabet{spelling: p.Tokenizer.Bytes, size: p.Tokenizer.Size(), ends: p.EndTokens, plain: map[manner]mask{}}
	manners := []manner{{}, {blank: true}, {oneLine: true}, {blank: true, oneLine: true}}
	for _, m := range manners {
		a.plain[m] = a.none()
	}
	for token := range int32(a.size) {
		text := a.spelling(token)
		complete, ok := wholeCharacters(text)
		switch {
		case len(text) == 0:
			continue
		case !ok:
			a.tails = append(a.tails, token)
			continue
		case complete == len(text):
			a.whole = append(a.whole, token)
		}
		blank, breaks := len(bytes.TrimSpace(text)) == 0, bytes.ContainsRune(text, '\n')
		if blank && breaks {
			a.breaks = append(a.breaks, token)
		}
		control := bytes.ContainsFunc(text[:complete], func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		for _, m := range manners {
			if !control && (m.blank || !blank) && (!m.oneLine || !breaks) {
				a.plain[m].add(token)
			}
		}
	}
	for _, m := range manners {
		a.plain[manner{m.blank, m.oneLine, true}] = a.plain[m].with(a.stops(m.oneLine))
	}
	return a
}

func (a *alphabet) none() mask { return make(mask, kernels.MaskWords(a.size)) }

func (a *alphabet) stops(oneLine bool) []int32 {
	if oneLine {
		return slices.Concat(a.ends, a.breaks)
	}
	return a.ends
}

// wholeCharacters gives the length of text without a last character that is still incomplete, and whether text is
// the start of valid UTF-8.
func wholeCharacters(text []byte) (int, bool) {
	for at := 0; at < len(text); {
		if !utf8.FullRune(text[at:]) {
			return at, true
		}
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at, false
		}
		at += size
	}
	return len(text), true
}

// continuing gives the tokens that carry on an incomplete character.
func (a *alphabet) continuing(pending []byte) (m mask, some bool) {
	m = a.none()
	for _, token := range a.tails {
		if _, ok := wholeCharacters(slices.Concat(pending, a.spelling(token))); ok {
			m.add(token)
			some = true
		}
	}
	return m, some
}

// matching gives the tokens after which a pattern can still match, not counting a lead that they begin with.
func (a *alphabet) matching(machine *pattern.Machine, from pattern.State, oneLine bool, lead string) mask {
	// A node stands for a state and keeps its steps by ASCII characters, which spares the machine's lock.
	type node struct {
		state pattern.State
		next  [utf8.RuneSelf]*node
	}
	dead, start := &node{}, &node{state: from}
	nodes := map[pattern.State]*node{from: start}
	step := func(n *node, r rune) *node {
		state, alive := machine.Step(n.state, r)
		if !alive || oneLine && r == '\n' {
			return dead
		}
		if nodes[state] == nil {
			nodes[state] = &node{state: state}
		}
		return nodes[state]
	}
	m := a.none()
	for _, token := range a.whole {
		n := start
		for text := bytes.TrimPrefix(a.spelling(token), []byte(lead)); len(text) > 0 && n != dead; {
			r, size := utf8.DecodeRune(text)
			if text = text[size:]; r >= utf8.RuneSelf {
				n = step(n, r)
				continue
			}
			if n.next[r] == nil {
				n.next[r] = step(n, r)
			}
			n = n.next[r]
		}
		if n != dead {
			m.add(token)
		}
	}
	return m
}
