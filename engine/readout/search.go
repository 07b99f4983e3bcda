package readout

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/kernels"
	"deg/schema"
)

// found is the outcome of a search for a span.
type found struct {
	span schema.Span
	ok   bool
	// score is the log-probability of spelling the span out and stopping, and nothing that of giving no span.
	score, nothing float64
	// share is the span's probability among those that the search weighed.
	share float64
}

// odds is the probability that the span should be given at all.
func (f found) odds(o prompt.Odds) float64 {
	if !f.ok {
		return 0
	}
	return sigmoid(o.Bias + o.Span*f.score + o.Nothing*f.nothing)
}

// lead is a beginning that some candidates share. Its last token has been scored but not yet fed.
type lead struct {
	*group
	after  *scheduler.Node
	length int
	score  float64
	stride int // tokens to feed when it is followed up
}

// fork is a fed token, with a read of the ways to stop and to go on there.
type fork struct {
	read  *scheduler.Read
	here  *lead
	leads []*lead
}

// search is best-first over the trie of candidates. A path's score only falls, so leads under the best whole span
// are dropped, and a lead that keeps its place is followed in longer and longer strides.
type search struct {
	*candidates
	how    *prompt.Pointer
	best   found
	leads  []*lead
	scores []float64 // of the spans found
}

// patience is how many tokens a search may feed off its best path.
const patience = 96

func (t task) search(from *scheduler.Node, c *candidates, how *prompt.Pointer) (found, error) {
	s := &search{candidates: c, how: how, best: found{score: math.Inf(-1)}}
	first := s.fork(from, &lead{group: c.all, stride: 1}, how.NothingTokens)
	if len(first.leads) > 0 {
		from.Keep()
		if err := t.wait(); err != nil {
			return found{}, err
		}
		s.best.nothing = floats.LogSumExp(widened(first.read.Scores[:len(how.NothingTokens)]))
		s.leads = s.open(first)
	}
	slices.SortStableFunc(s.leads, byScore)
	likeliest := slices.Clone(s.leads)

	for fed := 0; len(s.leads) > 0; {
		width := min(len(s.leads), how.Starts)
		if fed > patience {
			width = 1
		}
		var chains [][]fork
		for _, l := range s.leads[:width] {
			chains = append(chains, s.follow(l))
			fed += len(chains[len(chains)-1])
		}
		s.leads = s.leads[width:]
		from.Keep() // a list's next row grows from it
		for _, l := range s.leads {
			l.after.Keep()
		}
		if err := t.wait(); err != nil {
			return found{}, err
		}
		if fed > patience && (s.best.ok || !c.field.Typed()) {
			s.leads = nil
		}
		for _, chain := range chains {
			s.absorb(chain)
		}
		s.leads = slices.DeleteFunc(s.leads, func(l *lead) bool { return l.score <= s.best.score })
		slices.SortStableFunc(s.leads, byScore)
		s.leads = s.leads[:min(len(s.leads), 4*how.Starts)]
	}
	if s.best.ok {
		s.best.share = math.Exp(s.best.score - floats.LogSumExp(s.scores))
		return s.best, nil
	}
	var starts []*candidate
	for _, l := range likeliest {
		starts = append(starts, l.among[0])
	}
	var err error
	s.best.span, s.best.ok, err = c.lastResort(starts)
	s.best.score = unweighed
	return s.best, err
}

// unweighed is the score of a span that the model had no say in.
const unweighed = -30

func byScore(a, b *lead) int { return descending(a.score, b.score) }

// fork reads a node that ends the lead here: first the tokens given, then each way for its candidates to go on.
func (s *search) fork(node *scheduler.Node, here *lead, given []int32) fork {
	f := fork{here: here}
	for _, g := range s.groups(here.group, here.length) {
		f.leads = append(f.leads, &lead{group: g, after: node, length: here.length + 1, stride: min(32, 2*here.stride)})
	}
	if here.length > 0 || len(f.leads) > 0 {
		f.read = node.Ask(&scheduler.Read{Kind: kernels.Likelihood, Listed: slices.Clone(given)})
		for _, l := range f.leads {
			f.read.Listed = append(f.read.Listed, l.token)
		}
	}
	return f
}

// open scores a fork's leads.
func (s *search) open(f fork) []*lead {
	scores := f.read.Scores[len(f.read.Scores)-len(f.leads):]
	for i, l := range f.leads {
		l.score = f.here.score + float64(scores[i])
	}
	return f.leads
}

// follow feeds a lead and, while its candidates agree, a stride of the tokens after it.
func (s *search) follow(l *lead) (chain []fork) {
	for stride := l.stride; ; {
		node := l.after.Extend(l.token)
		f := s.fork(node, l, s.how.StopTokens)
		chain = append(chain, f)
		if len(f.leads) != 1 || len(chain) >= stride {
			if len(f.leads) > 0 {
				node.Keep()
			}
			return chain
		}
		l = f.leads[0]
		l.stride = stride
	}
}

func (s *search) absorb(chain []fork) {
	for i, f := range chain {
		if span, ok := s.span(f.here.among, f.here.length); ok {
			score := f.here.score + floats.LogSumExp(widened(f.read.Scores[:len(s.how.StopTokens)]))
			if s.scores = append(s.scores, score); score > s.best.score {
				s.best.span, s.best.score, s.best.ok = span, score, true
			}
		}
		if leads := s.open(f); i == len(chain)-1 {
			s.leads = append(s.leads, leads...)
		}
	}
}
