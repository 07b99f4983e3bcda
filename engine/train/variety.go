package train

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"deg/engine/readout"
	"deg/schema"
)

// variety rewrites texts so that their labels stay true. Documents from a few senders repeat their lines and values,
// which heads would otherwise learn by heart in place of where a value stands.
type variety struct {
	// phrases counts each field's labels of several words.
	phrases map[string]map[string]int
	// distinct lists those, and words the texts' own by their letter case.
	distinct map[string][]string
	words    map[letterCase][]string
}

const (
	// recurring is how many records must share a label for it to be disguised.
	recurring = 3
	// The chances that a text is varied, that a label gives way to another, and that one of its words does.
	variedShare, swappedShare, rewordedShare = 0.85, 0.5, 0.4
	// mostDropped is the largest share of its lines that a text loses.
	mostDropped = 0.6
)

var (
	longWord    = regexp.MustCompile(`\pL{3,}`)
	wordOrDigit = regexp.MustCompile(`\pL{2,} ?|[0-9]`)
)

type letterCase struct{ startsUpper, hasLower bool }

func caseOf(word string) letterCase {
	return letterCase{strings.IndexFunc(word, unicode.IsUpper) == 0, strings.ContainsFunc(word, unicode.IsLower)}
}

func newVariety(examples []*example) *variety {
	v := &variety{phrases: map[string]map[string]int{}, distinct: map[string][]string{}, words: map[letterCase][]string{}}
	words := map[string]bool{}
	for _, e := range examples {
		for _, c := range e.copied {
			if len(strings.Fields(c.Words)) > 1 {
				if v.phrases[c.Pointer] == nil {
					v.phrases[c.Pointer] = map[string]int{}
				}
				v.phrases[c.Pointer][c.Words]++
			}
		}
		if len(e.copied) > 0 {
			for _, word := range longWord.FindAllString(e.Context, -1) {
				words[word] = true
			}
		}
	}
	for pointer, counts := range v.phrases {
		v.distinct[pointer] = slices.Sorted(maps.Keys(counts))
	}
	for _, word := range slices.Sorted(maps.Keys(words)) {
		v.words[caseOf(word)] = append(v.words[caseOf(word)], word)
	}
	return v
}

// of gives an example with some lines left out and its recurring labels disguised, or nil to use it as it is.
func (v *variety) of(e *example, random *rand.Rand) *example {
	if len(e.copied) == 0 || random.Float64() > variedShare {
		return nil
	}
	disguises := map[string]string{}
	var needed []schema.Span
	for _, c := range e.copied {
		needed = append(needed, c.Places[random.IntN(len(c.Places))])
		if v.phrases[c.Pointer][c.Words] >= recurring {
			disguises[c.Words] = v.disguise(c, random)
		}
	}
	var pairs []string
	for _, words := range slices.Sorted(maps.Keys(disguises)) {
		pairs = append(pairs, words, disguises[words])
	}
	varied, replacer := *e, strings.NewReplacer(pairs...)
	varied.Context = replacer.Replace(thinned(e.Context, needed, mostDropped*random.Float64(), random))
	gold, _ := jsonschema.UnmarshalJSON(bytes.NewReader(e.Expect)) // the survey has read it
	varied.Expect, _ = json.Marshal(replaced(gold, replacer))
	return &varied
}

func (v *variety) disguise(c readout.Copy, random *rand.Rand) string {
	words := c.Words
	if others := v.distinct[c.Pointer]; random.Float64() < swappedShare {
		words = others[random.IntN(len(others))]
	}
	return strings.TrimSpace(wordOrDigit.ReplaceAllStringFunc(words, func(piece string) string {
		if len(piece) == 1 {
			return string(rune('0' + random.IntN(10)))
		}
		word := strings.TrimSpace(piece)
		alike := v.words[caseOf(word)]
		if len(alike) == 0 || random.Float64() > rewordedShare {
			return piece
		}
		draw := func() string { return alike[random.IntN(len(alike))] }
		switch length := random.IntN(5); {
		case length == 0 && piece != word:
			return ""
		case length == 1:
			return draw() + " " + draw() + piece[len(word):]
		}
		return draw() + piece[len(word):]
	}))
}

// thinned leaves out a share of the lines that hold nothing needed. A line with no letters goes with the one before,
// which may say what its numbers are.
func thinned(text string, needed []schema.Span, share float64, random *rand.Rand) string {
	var ends []int
	at := 0
	for line := range strings.Lines(text) {
		if at += len(line); len(ends) == 0 || strings.ContainsFunc(line, unicode.IsLetter) {
			ends = append(ends, 0)
		}
		ends[len(ends)-1] = at
	}
	var kept strings.Builder
	from := 0
	for _, to := range ends {
		if random.Float64() >= share || slices.ContainsFunc(needed, func(s schema.Span) bool { return s.Start < to && from < s.End }) {
			kept.WriteString(text[from:to])
		}
		from = to
	}
	return kept.String()
}

// replaced changes a label's strings in place.
func replaced(gold any, replacer *strings.Replacer) any {
	switch gold := gold.(type) {
	case string:
		return replacer.Replace(gold)
	case []any:
		for i := range gold {
			gold[i] = replaced(gold[i], replacer)
		}
	case map[string]any:
		for key := range gold {
			gold[key] = replaced(gold[key], replacer)
		}
	}
	return gold
}
