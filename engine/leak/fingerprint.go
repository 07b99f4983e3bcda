package leak

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// The least that a context must have to be looked for inside other texts.
const (
	anchorBytes = 8
	leastWords  = 3
)

// fingerprint stands for one normalised context. Its fields are the file format of fingerprints.bin.
type fingerprint struct {
	// Anchor is a hash of the first anchorBytes, and 0 for a context that only counts as a whole text.
	Anchor uint32
	Length uint32
	Hash   uint64
}

// normal is a text's letters and digits, and the offsets among them at which its words start.
type normal struct {
	letters []byte
	starts  []int
}

func normalise(text string) (n normal) {
	n.letters = make([]byte, 0, len(text))
	inWord := false
	for _, r := range norm.NFKC.String(text) {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) {
			inWord = false
			continue
		}
		alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
		if !inWord || alone {
			n.starts = append(n.starts, len(n.letters))
		}
		n.letters, inWord = utf8.AppendRune(n.letters, unicode.ToLower(unicode.ToUpper(r))), !alone
	}
	return n
}

func anchor(letters []byte) uint32 { return uint32(xxhash.Sum64(letters[:anchorBytes])) | 1 }

func (n normal) fingerprint() fingerprint {
	f := fingerprint{Length: uint32(len(n.letters)), Hash: xxhash.Sum64(n.letters)}
	if len(n.letters) >= anchorBytes && len(n.starts) >= leastWords {
		f.Anchor = anchor(n.letters)
	}
	return f
}

// index finds contexts in a text with one lookup for each of its words.
type index struct {
	// lengths lists those of the contexts with an anchor, rising.
	lengths map[uint32][]uint32
	// searched says of each context's hash whether it counts inside a longer text.
	searched map[uint64]bool
}

func newIndex(fingerprints []fingerprint) index {
	x := index{map[uint32][]uint32{}, map[uint64]bool{}}
	for _, f := range fingerprints {
		if x.searched[f.Hash] = x.searched[f.Hash] || f.Anchor != 0; f.Anchor != 0 {
			x.lengths[f.Anchor] = append(x.lengths[f.Anchor], f.Length)
		}
	}
	for anchor, lengths := range x.lengths {
		slices.Sort(lengths)
		x.lengths[anchor] = slices.Compact(lengths)
	}
	return x
}

func (x index) equals(n normal) bool {
	_, found := x.searched[xxhash.Sum64(n.letters)]
	return found
}

func (x index) within(n normal) bool {
	var digest xxhash.Digest
	for _, start := range n.starts {
		if start+anchorBytes > len(n.letters) {
			break
		}
		// Contexts that start alike share one pass of the hash.
		digest.Reset()
		hashed := start
		for _, length := range x.lengths[anchor(n.letters[start:])] {
			end := start + int(length)
			if end > len(n.letters) {
				break
			}
			if _, boundary := slices.BinarySearch(n.starts, end); boundary || end == len(n.letters) {
				_, _ = digest.Write(n.letters[hashed:end])
				if hashed = end; x.searched[digest.Sum64()] {
					return true
				}
			}
		}
	}
	return false
}
