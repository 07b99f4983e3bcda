package scheduler

import (
	"cmp"
	"errors"
	"slices"
)

// fairness is weighted fair queueing. Each tree's served, and the clock, count time in the units of Cost.weight.
type fairness struct {
	clock     float64 // what a tree that has always been waiting is entitled to
	contended int     // passes to go until the device counts as having one user
}

const (
	// A round of more passes than this is long enough that somebody may well arrive during it.
	longRound = 4
	// A tree of that size pays this much more for its time, and so gets a quarter of the device beside a short one.
	longPrice = 3
	// With this many trees waiting, full passes serve everyone best.
	crowd = 5
)

var errStuck = errors.New("a branch is too long for the device's memory")

// plan fills a batch from the waiting trees, and reports whether it has anything to run. Passes take whatever
// waits, with no timer, but a few trees side by side get small slices so that none holds up a shorter one.
func (r *replica) plan(b *batch) bool {
	for {
		waiting := slices.DeleteFunc(slices.Clone(r.trees), func(t *Tree) bool { return len(t.reads) == 0 || t.unanswered == 0 })
		if len(waiting) == 0 {
			return false
		}
		b.reset()
		r.share(b, waiting)
		if len(b.live) > 0 {
			b.seal()
		}
		if b.starved != nil || len(b.live) == 0 {
			r.makeRoom(cmp.Or(b.starved, waiting[0]))
		}
		if len(b.live) > 0 {
			return true
		}
	}
}

func (r *replica) share(b *batch, waiting []*Tree) {
	full := float64(r.capacity.Rows)
	slice, least := full/4, full/16 // below least, a pass takes as long as reading the weights
	slices.SortStableFunc(waiting, func(x, y *Tree) int {
		return cmp.Compare(x.served+min(x.remaining, full), y.served+min(y.remaining, full))
	})
	if r.contended = max(0, r.contended-1); len(r.trees) > 1 {
		r.contended = 64
	}
	used, shortest := 0.0, waiting[0].remaining
	charge := func(t *Tree, time float64) {
		if t.attained+t.remaining > longRound*full {
			time *= longPrice
		}
		t.served += time
	}
	for _, t := range waiting {
		quota := full - used
		if len(waiting) < crowd && (r.contended > 0 || t.remaining > longRound*full) {
			quota = min(quota, slice)
			// A slice that would make the pass of a shorter tree much longer waits until its own has fallen behind.
			step := min(t.remaining, max(quota, t.heaviestCell))
			if used > 0 && t.remaining >= shortest && step > max(used/2, least) && r.clock-t.served < step {
				continue
			}
		}
		if quota <= 0 {
			break
		}
		took := b.take(t, quota)
		used, t.attained, t.remaining = used+took, t.attained+took, max(0, t.remaining-took)
		charge(t, took)
	}
	for _, t := range b.trees {
		charge(t, max(0, least-used)/float64(len(b.trees)))
	}
	// Time that nobody else wanted is not held against a tree.
	leastServed := slices.MinFunc(waiting, func(x, y *Tree) int { return cmp.Compare(x.served, y.served) })
	r.clock = max(r.clock+max(used, least)/float64(len(waiting)), leastServed.served)
}

// makeRoom frees the branches of the tree that is furthest past its claim, which it can compute again.
func (r *replica) makeRoom(starved *Tree) {
	greediest, most := starved, 0
	for _, t := range r.trees {
		if excess := r.store.pagesOf(t) - t.claim.branchPages; excess > most {
			greediest, most = t, excess
		}
	}
	r.store.flush(greediest)
	if greediest == starved {
		if starved.flushes++; starved.flushes > 2 {
			r.answer(starved, errStuck)
		}
	}
}
