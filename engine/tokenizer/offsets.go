package tokenizer

import (
	"sort"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Offset is the half-open range of bytes that a token came from. It covers whole characters, so tokens that share
// a character overlap. Both ends never decrease from one token to the next.
type Offset struct{ Start, End int }

// EncodeOffsets is Encode with each token's place in the text as given. Characters that NFC rewrites together
// count as one. A character that the vocabulary cannot spell at all lies in no token, unless one reaches across it.
func (t *Tokenizer) EncodeOffsets(text string) ([]int32, []Offset, error) {
	if err := checkUTF8(text); err != nil {
		return nil, nil, err
	}
	var edits edits
	if t.nfc {
		text, edits = compose(text)
	}
	ids, err := t.encode(text)
	if err != nil {
		return nil, nil, err
	}
	offsets := make([]Offset, len(ids))
	at := 0
	for i, id := range ids {
		for !t.spelled[text[at]] {
			at++
		}
		start := at
		for left := len(t.Bytes(id)); left > 0; at++ {
			if t.spelled[text[at]] {
				left--
			}
		}
		end := at
		for !utf8.RuneStart(text[start]) {
			start--
		}
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		offsets[i] = Offset{edits.source(start).Start, edits.source(end - 1).End}
	}
	return ids, offsets, nil
}

// edits lists, in order, the ranges that NFC rewrote.
type edits []edit

type edit struct{ given, composed Offset }

// compose brings text to NFC, one segment at a time: a character and those that may combine with it.
func compose(text string) (string, edits) {
	if norm.NFC.QuickSpanString(text) == len(text) {
		return text, nil
	}
	composed := make([]byte, 0, len(text))
	var list edits
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) {
			next := norm.NFC.PropertiesString(text[end:])
			if end > start && next.BoundaryBefore() {
				break
			}
			end += next.Size()
		}
		piece := norm.NFC.String(text[start:end])
		if piece != text[start:end] {
			list = append(list, edit{Offset{start, end}, Offset{len(composed), len(composed) + len(piece)}})
		}
		composed = append(composed, piece...)
	}
	return string(composed), list
}

// source gives the bytes of the given text that a byte of the composed text came from.
func (e edits) source(at int) Offset {
	if before := sort.Search(len(e), func(i int) bool { return e[i].composed.Start > at }); before > 0 {
		last := e[before-1]
		if at < last.composed.End {
			return last.given
		}
		at += last.given.End - last.composed.End
	}
	return Offset{at, at + 1}
}
