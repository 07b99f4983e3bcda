package readout

import (
	"hash/fnv"
	"slices"

	"deg/engine/scheduler"
	"deg/kernels"
)

// writer decodes along one branch. A pass costs far more than one more row in it, so the writer guesses what comes
// next, and samples after each guess too, with the mask and seed that the place would have anyway. Samples are used
// for as long as the guesses before them prove right, so guessing changes only the number of passes.
type writer struct {
	task
	node   *scheduler.Node
	unfed  []int32
	budget int
	seed   uint64
	copier copier
	// ahead has the samples that are not used yet. Each holds if the one before it was as expected.
	ahead []sample
}

type sample struct {
	*scheduler.Read
	expected int32
}

// newWriter writes after a node, where the model has read these tokens.
func (t task) newWriter(u unwritten, node *scheduler.Node, context, question []int32, budget int) *writer {
	name := fnv.New64a()
	name.Write([]byte(u.field.Pointer + u.in.subject))
	seed := name.Sum64() + uint64(t.options.Seed)*0xd1342543de82ef95
	return &writer{task: t, node: node, unfed: question, budget: budget, seed: seed, copier: newCopier(context)}
}

func nextSeed(seed uint64) uint64 { return seed*6364136223846793005 + 1442695040888963407 }

// sample gives the draft's next token, of at most so many more.
func (w *writer) sample(d *draft, allowed mask, most int) (int32, error) {
	w.feed()
	if w.seed = nextSeed(w.seed); len(w.ahead) == 0 {
		w.askAhead(*d, allowed, most)
		if err := w.wait(); err != nil {
			return 0, err // the device may yet be writing to the reads
		}
	}
	s := w.ahead[0]
	if w.ahead = w.ahead[1:]; s.Sampled != s.expected {
		w.ahead = nil
	}
	w.copier.learn(s.Sampled == s.expected)
	return s.Sampled, nil
}

// feed moves past the unfed tokens. A token that one field wrote and another's prompt has counts as the prompt's,
// whichever came first.
func (w *writer) feed() {
	last := len(w.unfed) - 1
	for i, token := range w.unfed {
		before := w.node.BranchTokens()
		if i < last {
			w.node = w.node.Adapt(w.tuning.writer, token)
		} else {
			w.node = w.node.Step(token)
		}
		if last > 0 {
			delete(w.fedBack, w.node)
		} else if w.node.BranchTokens() > before {
			w.fedBack[w.node] = true
		}
	}
	w.copier.branch, w.unfed = append(w.copier.branch, w.unfed...), nil
}

// askAhead asks for the next token, and for those after a chain of guesses. It works on copies of the draft and the
// copier, which only ever append.
func (w *writer) askAhead(d draft, allowed mask, most int) {
	room, crowd := w.node.RoomToGuess(w.writers)
	if room = min(room, most-1); w.NoGuesses {
		room = 0
	}
	// The more that share a pass, the less of it there is to save. Alone, a guess pays from even odds.
	leastChance, chance := crowd/(crowd+1), 1.0
	node, seed, copier := w.node, w.seed, w.copier
	for d.guessed = true; ; node = node.Guess(w.ahead[len(w.ahead)-1].expected) {
		s := sample{node.Ask(&scheduler.Read{Kind: kernels.Sample, Mask: allowed, Temperature: float32(w.options.Temperature), Seed: seed}), kernels.None}
		node.Keep()
		var step float64
		if room > 0 {
			s.expected, step = copier.guess()
		}
		w.ahead, chance = append(w.ahead, s), chance*step
		if chance < leastChance || len(w.ahead) > room || !allowed.has(s.expected) || slices.Contains(d.stops(d.oneLine), s.expected) || !d.add(s.expected) {
			return
		}
		var some bool
		if allowed, some = d.allowed(); !some {
			return
		}
		copier.learn(true)
		copier.branch, seed = append(copier.branch, s.expected), nextSeed(seed)
	}
}
