package tokenizer

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// word is a piece of text whose tokens do not depend on what surrounds it.
type word struct {
	text string
	ids  []int32
}

// wordLength is the length of text's first word, which ends where a space follows a visible character.
func wordLength(text string) int {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], ' ')
		if next < 0 {
			return len(text)
		}
		at += next
		if before, size := utf8.DecodeLastRuneInString(text[:at]); size > 0 && before != ' ' && unicode.IsPrint(before) {
			return at
		}
	}
}

// wordCache remembers the library's answers for recent words, since most of its time goes to splitting text and
// tracking offsets. Each word has one slot, so readers need no lock and memory is bounded.
type wordCache struct {
	seed  maphash.Seed
	slots [1 << 14]atomic.Pointer[word]
}

const longestCachedWord = 48

func newWordCache() *wordCache { return &wordCache{seed: maphash.MakeSeed()} }

func (c *wordCache) slot(text string) *atomic.Pointer[word] {
	return &c.slots[maphash.String(c.seed, text)%uint64(len(c.slots))]
}

func (c *wordCache) get(text string) []int32 {
	if w := c.slot(text).Load(); w != nil && w.text == text {
		return w.ids
	}
	return nil
}

func (c *wordCache) put(w *word) { c.slot(w.text).Store(w) }
