package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Encode gives the tokens of a text, which must be valid UTF-8. No part of it is read as an added token.
func (t *Tokenizer) Encode(text string) ([]int32, error) {
	if err := checkUTF8(text); err != nil {
		return nil, err
	}
	if t.nfc {
		text, _ = compose(text)
	}
	return t.encode(text)
}

func checkUTF8(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("the text is not valid UTF-8 at byte %d", at)
		}
		at += size
	}
}

// batchBytes bounds the text of one library call, which takes some hundred bytes of memory for each byte.
const batchBytes = 16 << 10

func (t *Tokenizer) encode(text string) ([]int32, error) {
	if t.words == nil {
		words := []word{{text: text}}
		err := t.encodeMissing(words)
		return words[0].ids, err
	}
	ids := make([]int32, 0, len(text)/4+1)
	words := make([]word, 0, min(len(text), batchBytes)/5+1)
	for text != "" {
		words = words[:0]
		for size := 0; text != "" && size < batchBytes; {
			length := wordLength(text)
			words = append(words, word{text[:length], t.words.get(text[:length])})
			text, size = text[length:], size+length
		}
		if err := t.encodeMissing(words); err != nil {
			return nil, err
		}
		for _, w := range words {
			ids = append(ids, w.ids...)
		}
	}
	return ids, nil
}

var errLibrary = errors.New("the tokenizer library failed on this text")

// encodeMissing fills in the words that have no ids, with one library call. Joining them changes no token, since
// only a text's first word can start without a space and only its last can end in one.
func (t *Tokenizer) encodeMissing(words []word) error {
	var joined strings.Builder
	for _, w := range words {
		if w.ids == nil {
			joined.WriteString(w.text)
		}
	}
	if joined.Len() == 0 {
		return nil
	}
	library, err := t.library()
	if err != nil {
		return err
	}
	encoded, _ := library.Encode(escapeNUL.Replace(joined.String()), false)
	ids := make([]int32, len(encoded))
	for i, id := range encoded {
		ids[i] = int32(id)
	}
	for i := range words {
		w := &words[i]
		if w.ids != nil {
			continue
		}
		// The library reports a failure as an empty result, so every byte is accounted for.
		count, left := 0, t.spelledBytes(w.text)
		for ; left > 0 && count < len(ids); count++ {
			left -= len(t.Bytes(ids[count]))
		}
		if left != 0 {
			return errLibrary
		}
		w.ids, ids = ids[:count:count], ids[count:]
		if t.words != nil && len(w.text) <= longestCachedWord {
			t.words.put(&word{strings.Clone(w.text), slices.Clone(w.ids)})
		}
	}
	if len(ids) > 0 {
		return errLibrary
	}
	return nil
}

func (t *Tokenizer) spelledBytes(text string) (count int) {
	for i := range len(text) {
		if t.spelled[text[i]] {
			count++
		}
	}
	return count
}
