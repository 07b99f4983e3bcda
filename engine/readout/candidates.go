package readout

import (
	"slices"
	"sort"
	"unicode/utf8"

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

// candidates is what a field could copy from a view.
type candidates struct {
	*Job
	field *schema.Field
	view  view
	all   []candidate
	// rejects, unless nil, turns down spans that the field itself would take.
	rejects func(schema.Span) bool
}

func (j *Job) candidatesFor(f *schema.Field, v view, how *prompt.Pointer) (*candidates, error) {
	c := &candidates{Job: j, field: f, view: v}
	if f.Typed() {
		spans, err := c.listed()
		for i := 0; i < len(spans) && err == nil; i++ {
			var head []int32
			// A value is told from the others long before its end.
			if head, err = j.Tokenizer.Encode(how.Lead + j.text.String()[spans[i].Start:spans[i].End]); len(head) > 0 {
				c.all = append(c.all, candidate{start{at: spans[i].Start, head: head[:min(len(head), longestSpan)]}, spans[i].End, &spans[i]})
			}
		}
		return c, err
	}
	words, err := j.indexWords()
	if err != nil {
		return nil, err
	}
	starts, err := words.startsIn(j.Tokenizer, how.Lead, v.from, v.to)
	for _, s := range starts {
		if limit := min(v.to, j.text.Limit(s.at)); words.offsets[s.next-1].End <= limit {
			c.all = append(c.all, candidate{start: s, limit: limit})
		}
	}
	return c, err
}

// listed gives the spans within the view that the schema package found for the field.
func (c *candidates) listed() ([]schema.Span, error) {
	spans, err := c.field.Candidates(c.text, c.options)
	index := func(at int) int { return sort.Search(len(spans), func(i int) bool { return spans[i].Start >= at }) }
	return spans[index(c.view.from):index(c.view.to)], err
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
	if of.typed != nil || i >= len(c.words.tokens) || c.words.offsets[i].End > of.limit {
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
		if ok && (c.rejects == nil || !c.rejects(span)) {
			return span, true
		}
	}
	return schema.Span{}, false
}

// lastResort looks for any valid span when the search has found none, as happens where lengths or a pattern admit
// few. It tries the likeliest beginnings first, and cuts words if it must.
func (c *candidates) lastResort(likeliest []*candidate) (schema.Span, bool, error) {
	usable := func(span schema.Span) bool { return span.End <= c.view.to && (c.rejects == nil || !c.rejects(span)) }
	spans, err := c.listed()
	if i := slices.IndexFunc(spans, usable); i >= 0 {
		return spans[i], true, nil
	}
	if err != nil || c.field.Typed() || c.field.Constraint() != nil {
		return schema.Span{}, false, err
	}
	text := c.text.String()
	for _, of := range append(likeliest[:min(len(likeliest), 64)], &candidate{start: start{at: c.view.from}, limit: c.view.to}) {
		end, length := of.at, 0
		for end < of.limit && length < c.field.MaxLength && (length < max(1, c.field.MinLength) || !isEdge(text, end)) {
			_, size := utf8.DecodeRuneInString(text[end:])
			end, length = end+size, length+1
		}
		if span, ok := c.field.Copy(c.text, of.at, end); ok && end > of.at && usable(span) {
			return span, true, nil
		}
	}
	return schema.Span{}, false, nil
}
