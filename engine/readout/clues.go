package readout

import (
	"iter"
	"math"
	"strings"
	"unicode"

	"deg/engine/heads"
	"deg/engine/prompt"
	"deg/kernels/dense"
	"deg/schema"
)

// Clues are plain facts that heads weigh beside the trunk's features, such as which words a question shares with
// the text. They spare a small model from learning to count and compare. Released tuned models were trained on
// exactly these, so a change here needs a new version of their format.

// stemOf is a word's first letters in lower case, a whole number, or empty for a sign.
func stemOf(word string) string {
	const letters = 5
	if word = strings.ToLower(strings.TrimFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })); strings.ContainsFunc(word, unicode.IsDigit) {
		return word
	}
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "s")
	}
	count := 0
	for at := range word {
		if count++; count > letters {
			return word[:at]
		}
	}
	return word
}

// stemsOf gives each word's stem, and the byte after it.
func stemsOf(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		from := 0
		for at := range text + " " {
			if at == len(text) || at > from && isEdge(text, at) {
				if stem := stemOf(text[from:at]); stem != "" && !yield(stem, at) {
					return
				}
				from = at
			}
		}
	}
}

func stemSet(text string) map[string]int {
	set := map[string]int{}
	for stem, end := range stemsOf(text) {
		set[stem] = end
	}
	return set
}

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

// stemWeight stands in for a word's rarity: short words say little, unless they are numbers.
func stemWeight(stem string) float32 {
	if len(stem) > 3 || strings.ContainsFunc(stem, unicode.IsDigit) {
		return 1
	}
	return 0.15 * float32(len(stem))
}

// The columns of a word's clues.
const (
	clueAsked   = 0  // 9: the word is in the question, and how far its neighbours on each side are
	clueNamed   = 9  // 9: the same for the field's name
	cluePlace   = 18 // 6: where the word is, and whether it recurs
	clueColumn  = 24 // 2: the question's words stand above it in a table
	clueAnchor  = 26 // 11: where it is from its row's anchor
	clueNumeral = 37 // 11: which number of its row it is
)

// wordClues describes the units from first to end.
func wordClues(l *layout, first, end int, f *schema.Field, mention schema.Span) dense.Matrix {
	units, clues := l.units[first:end], dense.New(end-first, heads.WordClues)
	asked := stemSet(f.Name + " " + f.Description)
	addMatches(clues.Columns(clueAsked, clueNamed), units, asked, l.stems)
	addMatches(clues.Columns(clueNamed, cluePlace), units, stemSet(f.Name), l.stems)
	seen := map[string]int{}
	for i, u := range units {
		recurs := flag(u.stem != "")
		copy(clues.Row(i)[cluePlace:], []float32{
			2*float32(i)/float32(len(units)) - 1, flag(i == 0), flag(i == len(units)-1), recurs * flag(seen[u.stem] > 0),
			recurs * float32(math.Log(float64(max(1, l.stems[u.stem])))) / 2, 1 / float32(1+u.line),
		})
		seen[u.stem]++
	}
	if mention.End > mention.Start {
		addColumns(clues.Columns(clueColumn, clueAnchor), l, first, asked)
		anchor, anchorEnd := l.within(mention.Start, mention.End)
		addRowPlaces(clues, units, anchor-first, anchorEnd-first)
	}
	return clues
}

func addMatches(clues dense.Matrix, units []unit, asked, counts map[string]int) {
	decays := [4]float32{0, 0.55, 0.85, 0.96}
	for i, u := range units {
		if asked[u.stem] > 0 {
			clues.Row(i)[0] = stemWeight(u.stem) / float32(math.Sqrt(float64(counts[u.stem])))
		}
	}
	for side := range 2 {
		var sums [4]float32
		for k := range units {
			i := k + side*(len(units)-1-2*k)
			row := clues.Row(i)
			for d, decay := range decays {
				if row[1+4*side+d] = min(4, sums[d]); units[i].stem != "" {
					if sums[d] = sums[d]*decay + row[0]; sums[d] < 1e-4 {
						sums[d] = 0
					}
				}
			}
		}
	}
}

// numeralsAfter counts the numbers that follow unit i on its line, up to a few.
func numeralsAfter(units []unit, i int) (count int) {
	for _, u := range units[i+1 : min(len(units), i+48)] {
		if u.line == units[i].line && u.numeral {
			count++
		}
	}
	return count
}

// addColumns finds the question's words on earlier lines, and marks the units in the same cell, and the numbers
// that are as far from their line's end.
func addColumns(clues dense.Matrix, l *layout, first int, asked map[string]int) {
	const farthest = 4096 // units
	if clues.Rows == 0 {
		return
	}
	byCell, byNumber := map[int]float32{}, map[int]float32{}
	for i := max(0, first-farthest); i < first; i++ {
		if u := l.units[i]; asked[u.stem] > 0 && u.line < l.units[first].line {
			if byCell[u.cell] += stemWeight(u.stem) / float32(l.stems[u.stem]); u.numeral {
				byNumber[numeralsAfter(l.units, i)] = 1
			}
		}
	}
	for i, u := range l.units[first : first+clues.Rows] {
		if clues.Row(i)[0] = 2 * min(2, byCell[u.cell]); u.numeral {
			clues.Row(i)[1] = 2 * byNumber[numeralsAfter(l.units, first+i)]
		}
	}
}

func addRowPlaces(clues dense.Matrix, units []unit, anchor, anchorEnd int) {
	line, numerals := -1, 0
	if 0 <= anchor && anchor < len(units) {
		line = units[anchor].line
	}
	for i, u := range units {
		row, place := clues.Row(i), 0
		if i < anchor {
			place = min(4, anchor-i)
		} else if i >= anchorEnd {
			place = 5 + min(3, i-anchorEnd) + int(flag(i-anchorEnd > 6))
		}
		row[clueAnchor+place], row[clueAnchor+10] = 2, flag(u.line == line)
		if u.numeral && i >= anchorEnd {
			row[clueNumeral+min(6, numerals)], row[clueNumeral+7+min(3, numeralsAfter(units, i))] = 2, 2
			numerals++
		}
	}
}

// optionClues describes a decision's outcomes, given the stems of a text of some length.
func optionClues(f *schema.Field, c *prompt.Choices, text map[string]int, length int) dense.Matrix {
	share := func(words string) (found, last float32) {
		var all float32
		for stem := range stemsOf(words) {
			if all += stemWeight(stem); text[stem] > 0 {
				found, last = found+stemWeight(stem), max(last, float32(text[stem])/float32(length))
			}
		}
		return found / max(all, 0.1), last
	}
	clues := dense.New(len(c.Outcomes), heads.OptionClues)
	asked, _ := share(f.Name + " " + c.Description)
	for i, o := range c.Outcomes {
		label, last := share(o.Label)
		described, _ := share(o.Description)
		absent, level := i == len(f.Options), float32(0)
		if f.Mode == schema.Score && !absent {
			level = 4*float32(i)/float32(max(1, len(f.Options)-1)) - 2
		}
		yes := flag(f.Mode == schema.YesNo && i == 0)
		copy(clues.Row(i), []float32{
			2 * label, 2 * flag(label == 1), 2 * last * label, 3 * described, flag(absent), flag(f.Mode == schema.Labels),
			level, level * level / 2, 2 * yes, 2 * yes * asked, flag(label == 0 && described == 0), 1 / float32(1+strings.Count(o.Label, " ")),
		})
	}
	return clues
}
