package readout

import (
	"slices"
	"sort"

	"deg/engine/prompt"
	"deg/schema"
)

// longestSpan bounds a copied span, in tokens.
const longestSpan = 256

// candidate is a run of tokens that an answer could spell out: one typed value, or the text from one start on.
type candidate struct {
	start
	limit int          // in bytes
	typed *schema.Span // ends after head, and only there
}

type poolKey struct {
	from, to int
	lead     string
}

// group is a node of the trie of candidates, which is built as far as searches go and serves them all.
type group struct {
	token int32
	among []*candidate // in the text's order
	next  []*group
	split bool
}

// remove drops the candidates that begin within a span, and reports whether none is left.
func (g *group) remove(span schema.Span) bool {
	index := func(at int) int { return sort.Search(len(g.among), func(i int) bool { return g.among[i].at >= at }) }
	if from, to := index(span.Start), index(span.End); from < to {
		g.among = slices.Delete(g.among, from, to)
		g.next = slices.DeleteFunc(g.next, func(next *group) bool { return next.remove(span) })
	}
	return len(g.among) == 0
}

// candidates is what a field could copy from a view.
type candidates struct {
	*Job
	field *schema.Field
	view  view
	// all holds the candidates. Fields with one view share it until they take a span.
	all *group
	// taken holds the spans that no other may overlap.
	taken spanSet
	// rejects, unless nil, turns down spans that the field itself would take.
	rejects func(schema.Span) bool
}

func (j *Job) candidatesFor(f *schema.Field, v view, how *prompt.Pointer) (c *candidates, err error) {
	c = &candidates{Job: j, field: f, view: v}
	if f.Typed() {
		c.all, err = c.values(how.Lead)
		return c, err
	}
	key := poolKey{v.from, v.to, how.Lead}
	if j.pools[key] == nil {
		j.pools[key], err = c.phrases(how.Lead)
	}
	c.all = j.pools[key]
	return c, err
}

func (c *candidates) values(lead string) (*group, error) {
	spans, err := c.listedIn(c.field, c.view)
	all := &group{}
	for i := 0; i < len(spans) && err == nil; i++ {
		var head []int32
		// A value is told from the others long before its end.
		if head, err = c.Tokenizer.Encode(lead + c.text.String()[spans[i].Start:spans[i].End]); len(head) > 0 {
			all.among = append(all.among, &candidate{start{at: spans[i].Start, head: head[:min(len(head), longestSpan)]}, spans[i].End, &spans[i]})
		}
	}
	return all, err
}

func (c *candidates) phrases(lead string) (*group, error) {
	words, err := c.indexWords()
	if err != nil {
		return nil, err
	}
	starts, err := words.startsIn(c.Tokenizer, lead, c.view.from, c.view.to)
	all, block := &group{}, make([]candidate, len(starts))
	for i, s := range starts {
		if limit := min(c.view.to, c.text.Limit(s.at)); words.offsets[s.next-1].End <= limit {
			block[i], all.among = candidate{start: s, limit: limit}, append(all.among, &block[i])
		}
	}
	return all, err
}

// listedIn gives the spans within a view that the schema package found for a field.
func (j *Job) listedIn(f *schema.Field, v view) ([]schema.Span, error) {
	spans, err := f.Candidates(j.text, j.options)
	index := func(at int) int { return sort.Search(len(spans), func(i int) bool { return spans[i].Start >= at }) }
	return spans[index(v.from):index(v.to)], err
}

// groups gives the ways in which a group goes on after its so many tokens.
func (c *candidates) groups(g *group, after int) []*group {
	if !g.split {
		byToken := map[int32]*group{}
		for _, of := range g.among {
			if token, ok := c.token(of, after); ok {
				if byToken[token] == nil {
					byToken[token] = &group{token: token}
					g.next = append(g.next, byToken[token])
				}
				byToken[token].among = append(byToken[token].among, of)
			}
		}
		g.split = true
	}
	return g.next
}

// take puts a span out of bounds for later searches.
func (c *candidates) take(span schema.Span) {
	if len(c.taken) == 0 {
		c.all = &group{among: slices.Clone(c.all.among)}
	}
	c.taken.add(span)
	c.all.remove(span)
}

func (c *candidates) usable(span schema.Span) bool {
	return !c.taken.overlaps(span) && (c.rejects == nil || !c.rejects(span))
}

// token gives what follows a candidate's first tokens.
func (c *candidates) token(of *candidate, after int) (int32, bool) {
	if after >= longestSpan {
		return 0, false
	}
	if after < len(of.head) {
		return of.head[after], true
	}
	i := of.next + after - len(of.head)
	if of.typed != nil || i >= len(c.words.tokens) || c.words.offsets[i].End > of.limit ||
		c.taken.overlaps(schema.Span{Start: of.at, End: c.words.offsets[i].End}) {
		return 0, false
	}
	return c.words.tokens[i], true
}

// span gives the first valid span among candidates that end after so many tokens.
func (c *candidates) span(among []*candidate, tokens int) (schema.Span, bool) {
	for _, of := range among {
		span, ok := schema.Span{}, false
		switch {
		case tokens < len(of.head):
		case of.typed != nil:
			span, ok = *of.typed, true
		default:
			if end := c.words.endBefore(of.next + tokens - len(of.head)); end > of.at {
				if span, ok = c.field.Copy(c.text, of.at, end); !ok {
					return span, false // the others spell the same
				}
			}
		}
		if ok && c.usable(span) {
			return span, true
		}
	}
	return schema.Span{}, false
}

// spanSet holds spans that do not overlap, in order.
type spanSet []schema.Span

func (s spanSet) after(at int) int {
	return sort.Search(len(s), func(i int) bool { return s[i].End > at })
}

func (s *spanSet) add(span schema.Span) { *s = slices.Insert(*s, s.after(span.Start), span) }

func (s spanSet) overlaps(span schema.Span) bool {
	i := s.after(span.Start)
	return i < len(s) && s[i].Start < span.End
}
