package readout

import (
	"sort"
	"strings"
	"unicode"

	"deg/engine/heads"
	"deg/schema"
)

// unit is what a pointer can begin or end on: a word, a number or a sign. A line break is one too.
type unit struct {
	from, to int // bytes; equal for a line break
	// first and last are among the window's tokens, and size counts the unit's own.
	first, last, size int
	// head begins the unit's spelling as an answer. closes says that a span may end with it.
	head   int32
	closes bool

	stem    string
	numeral bool
	// line counts line breaks before the unit, and cell the marks that part a table's cells since the last.
	line, cell int
}

// layout is a window cut into units.
type layout struct {
	units  []unit
	starts []int // the byte at which each of the window's tokens starts
	// stems counts the units that have each.
	stems map[string]int
	// spellings serves all the fields that search one range of units.
	spellings map[[2]int]spelling
}

// spelling lists the tokens that could begin an answer, and gives each unit's index there.
type spelling struct {
	listed  []int32
	spelled []int
}

func (l *layout) spell(first, end int) spelling {
	s, known := l.spellings[[2]int{first, end}]
	if known {
		return s
	}
	places := map[int32]int{}
	for _, u := range l.units[first:end] {
		if _, known := places[u.head]; !known {
			places[u.head], s.listed = len(s.listed), append(s.listed, u.head)
		}
		s.spelled = append(s.spelled, places[u.head])
	}
	l.spellings[[2]int{first, end}] = s
	return s
}

func (l *layout) tokenAt(at int) int { return max(0, sort.SearchInts(l.starts, at+1)-1) }

// within gives the units that a range of bytes touches.
func (l *layout) within(from, to int) (first, end int) {
	first = sort.Search(len(l.units), func(i int) bool { return l.units[i].to > from })
	return first, max(first, sort.Search(len(l.units), func(i int) bool { return l.units[i].from >= to }))
}

func (j *Job) layoutOf(w *window) (*layout, error) {
	if w.layout != nil {
		return w.layout, nil
	}
	words, err := j.indexWords()
	if err != nil {
		return nil, err
	}
	starts, err := words.startsIn(j.Tokenizer, " ", w.from, w.to)
	if err != nil {
		return nil, err
	}
	l := &layout{stems: map[string]int{}, spellings: map[[2]int]spelling{}}
	if l.starts, err = j.ContextStarts(words.text[w.from:w.to]); err != nil {
		return nil, err
	}
	for i := range l.starts {
		l.starts[i] += w.from
	}
	line, cell, read := 0, 0, w.from
	for _, s := range starts {
		u := unit{from: s.at, to: words.offsets[s.next-1].End, size: len(s.head), head: s.head[0]}
		if end := words.endBefore(s.next); end > s.at {
			u.to, u.closes = end, true
		}
		if u.to > w.to {
			break
		}
		gap := words.text[read:u.from]
		if breaks := strings.Count(gap, "\n"); breaks > 0 {
			// A line break is a unit of its own, so that a word's neighbours show where its line begins and ends.
			token := l.tokenAt(read + strings.IndexByte(gap, '\n'))
			l.units = append(l.units, unit{from: read, to: read, first: token, last: token, size: 1, line: line})
			line, cell = line+breaks, 0
		} else if strings.Contains(gap, "\t") || strings.Contains(gap, "  ") {
			cell++
		}
		text := words.text[u.from:u.to]
		u.first, u.last, u.line, u.cell = l.tokenAt(u.from), l.tokenAt(u.to-1), line, cell
		u.stem, u.numeral = stemOf(text), strings.ContainsFunc(text, unicode.IsDigit)
		if u.stem == "" {
			cell += strings.Count(text, "|") + strings.Count(text, ";")
		}
		l.stems[u.stem]++
		l.units, read = append(l.units, u), u.to
	}
	w.layout = l
	return l, nil
}

// sight is what one skill's heads make of one window. Each part is made when first needed.
type sight struct {
	*Job
	heads    *heads.Heads
	tape     *heads.Tape
	window   *window
	features [][]float32

	words  *heads.Words
	topics map[[2]int]heads.Topics
}

type sightKey struct {
	skill  *Skill
	window *window
}

// sightOf may be called once a branch of the window has been read.
func (j *Job) sightOf(skill *Skill, w *window) *sight {
	key := sightKey{skill, w}
	if j.sights[key] == nil {
		j.sights[key] = &sight{Job: j, heads: skill.Heads, window: w, features: w.node.Features(), topics: map[[2]int]heads.Topics{}}
	}
	return j.sights[key]
}

// allWords needs the window's layout to have been made.
func (s *sight) allWords() heads.Words {
	if s.words == nil {
		tokens := make([][][]float32, len(s.window.layout.units))
		for i, u := range s.window.layout.units {
			tokens[i] = s.features[u.first : u.last+1]
		}
		s.words = new(s.heads.Words(s.tape, tokens))
	}
	return *s.words
}

func (s *sight) topic(v view) heads.Topics {
	key := [2]int{v.from, v.to}
	if _, known := s.topics[key]; !known {
		tokens := s.features
		if l := s.window.layout; v.from > s.window.from || v.to < s.window.to {
			tokens = tokens[l.tokenAt(v.from) : l.tokenAt(max(v.from, v.to-1))+1]
		}
		s.topics[key] = s.heads.Context(s.tape, tokens)
	}
	return s.topics[key]
}

// setting needs the layout if there is a mention.
func (s *sight) setting(a asking, mention schema.Span) heads.Setting {
	setting := heads.Setting{Field: a.special.Field}
	if mention.End > mention.Start {
		if first, end := s.window.layout.within(mention.Start, mention.End); first < end {
			setting.Anchor = s.heads.Anchor(s.tape, s.allWords(), first, end-1)
		}
	}
	return setting
}
