package readout

import (
	"math"
	"slices"

	"deg/kernels"
)

// copier guesses a writer's next token from what followed its last few in the context or in its own branch.
type copier struct {
	context, branch []int32
	// recent is a moving average of how often it has been right.
	recent float64
	votes  map[int32]vote
}

// vote sums up the matches that one token follows.
type vote struct{ weight, longest, matches int }

func newCopier(context []int32) copier {
	return copier{context: context, recent: 0.3, votes: map[int32]vote{}}
}

// learn notes whether a guess was right.
func (c *copier) learn(right bool) {
	if c.recent *= 0.75; right {
		c.recent += 0.25
	}
}

// guess gives the likeliest next token and its chance, or kernels.None.
func (c *copier) guess() (token int32, chance float64) {
	const longestMatch = 16
	ending := c.branch[max(0, len(c.branch)-longestMatch):]
	last := ending[len(ending)-1]
	var best vote
	token, total := int32(kernels.None), 0
	clear(c.votes)
	for _, text := range [][]int32{c.context, c.branch} {
		for at := 1; at < len(text); at++ {
			skipped := slices.Index(text[at-1:len(text)-1], last)
			if skipped < 0 {
				break
			}
			at += skipped
			length := 1
			for length < min(at, len(ending)) && text[at-1-length] == ending[len(ending)-1-length] {
				length++
			}
			v, weight := c.votes[text[at]], length*length*length
			v, total = vote{v.weight + weight, max(v.longest, length), v.matches + 1}, total+weight
			if c.votes[text[at]] = v; v.weight > best.weight {
				token, best = text[at], v
			}
		}
	}
	if token == kernels.None {
		return token, 0
	}
	// A logistic fit to SmolLM2's greedy summaries, notes and replies on training texts.
	odds := math.Exp(-4.03 + 1.06*math.Log(float64(best.longest)) + 0.65*math.Log(float64(best.matches)) +
		3.38*float64(best.weight)/float64(total) + 1.04*c.recent)
	return token, odds / (1 + odds)
}
