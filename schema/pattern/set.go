package pattern

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

type interval struct{ low, high rune }

// set is a sorted list of disjoint intervals of code points.
type set []interval

var (
	everything = set{{0, unicode.MaxRune}}
	digits     = set{{'0', '9'}}
	wordChars  = set{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	lineBreaks = set{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}
	spaces     = slices.Concat(set{{'\t', '\r'}, {0xFEFF, 0xFEFF}}, lineBreaks, fromTable(unicode.Zs)).normalised()
)

func (s set) normalised() set {
	slices.SortFunc(s, func(a, b interval) int { return cmp.Compare(a.low, b.low) })
	var merged set
	for _, next := range s {
		if last := len(merged) - 1; last >= 0 && next.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, next.high)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s set) complement() set {
	var rest set
	from := rune(0)
	for _, next := range s {
		if next.low > from {
			rest = append(rest, interval{from, next.low - 1})
		}
		from = next.high + 1
	}
	if from <= unicode.MaxRune {
		rest = append(rest, interval{from, unicode.MaxRune})
	}
	return rest
}

func (s set) has(r rune) bool {
	at, _ := slices.BinarySearchFunc(s, r, func(i interval, r rune) int { return cmp.Compare(i.high, r) })
	return at < len(s) && s[at].low <= r
}

func fromTable(table *unicode.RangeTable) set {
	var s set
	add := func(low, high, stride rune) {
		if stride == 1 {
			s = append(s, interval{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			s = append(s, interval{r, r})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return s.normalised()
}

// property returns the code points that \p{name} stands for.
func property(name string) (set, bool) {
	switch name {
	case "Any":
		return everything, true
	case "ASCII":
		return set{{0, unicode.MaxASCII}}, true
	case "Alphabetic":
		return slices.Concat(fromTable(unicode.L), fromTable(unicode.Nl), fromTable(unicode.Other_Alphabetic)).normalised(), true
	}
	for _, prefix := range []string{"General_Category=", "gc=", "Script=", "sc="} {
		name = strings.TrimPrefix(name, prefix)
	}
	table := cmp.Or(unicode.Categories[name], unicode.Categories[unicode.CategoryAliases[name]],
		unicode.Scripts[name], unicode.Properties[name])
	if table == nil {
		return nil, false
	}
	return fromTable(table), true
}

// alphabet groups the code points that no part of a pattern tells apart.
type alphabet struct {
	ascii   [128]int32
	starts  []rune  // of the runs of code points that share a class
	classes []int32 // of each run
	samples []rune  // one member of each class, the most readable first
}

// readable lists the code points to prefer when a string has to be made up.
const readable = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ.-_ "

func newAlphabet(sets []set) *alphabet {
	// Controls and surrogates get runs of their own, so that a class is sampled by a printable member if it has one.
	a := &alphabet{starts: []rune{0, ' ', 0x7F, 0xA1, 0xD800, 0xE000}}
	for _, s := range sets {
		for _, i := range s {
			a.starts = append(a.starts, i.low, min(i.high+1, unicode.MaxRune))
		}
	}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)

	groups, count := make([]int32, len(a.starts)), int32(1)
	split := map[int32]int32{}
	for _, s := range slices.CompactFunc(slices.SortedFunc(slices.Values(sets), compareSets), slices.Equal) {
		clear(split)
		for _, i := range s {
			for run := a.run(i.low); run < len(a.starts) && a.starts[run] <= i.high; run++ {
				if split[groups[run]] == 0 {
					split[groups[run]] = count
					count++
				}
				groups[run] = split[groups[run]]
			}
		}
	}

	classOf := map[int32]int32{}
	printable := slices.DeleteFunc(slices.Clone(a.starts), func(r rune) bool { return !unicode.IsPrint(r) })
	for _, r := range slices.Concat([]rune(readable), printable, a.starts) {
		group := groups[a.run(r)]
		if _, known := classOf[group]; !known && (r < 0xD800 || r > 0xDFFF) {
			classOf[group] = int32(len(a.samples))
			a.samples = append(a.samples, r)
		}
	}
	for _, group := range groups {
		a.classes = append(a.classes, classOf[group])
	}
	for r := range a.ascii {
		a.ascii[r] = a.classes[a.run(rune(r))]
	}
	return a
}

func compareSets(a, b set) int {
	return slices.CompareFunc(a, b, func(x, y interval) int { return cmp.Or(cmp.Compare(x.low, y.low), cmp.Compare(x.high, y.high)) })
}

func (a *alphabet) run(r rune) int {
	at, exact := slices.BinarySearch(a.starts, r)
	if exact {
		return at
	}
	return max(at-1, 0)
}

func (a *alphabet) class(r rune) int32 {
	if uint32(r) < uint32(len(a.ascii)) {
		return a.ascii[r]
	}
	return a.classes[a.run(r)]
}
