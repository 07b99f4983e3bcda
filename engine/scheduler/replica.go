package scheduler

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"deg/kernels"
)

// replica runs passes on one device for as long as any of its trees has reads waiting.
type replica struct {
	scheduler               *Scheduler
	runner                  kernels.Runner
	capacity                kernels.Capacity
	recurrent               bool
	featureWidth            int
	cost                    Cost
	claimed, claimedByLarge claim
	failure                 atomic.Pointer[error]
	stopped                 chan struct{}

	mutex   sync.Mutex
	changed sync.Cond
	store   *store
	prefix  *Node
	trees   []*Tree
	awake   int // trees that have had a round answered and have not come back yet
	// patience ends the wait for those.
	patience *time.Timer
	fairness
}

func startReplica(s *Scheduler, runner kernels.Runner) *replica {
	r := &replica{
		scheduler: s, runner: runner, capacity: s.settings.Capacity, recurrent: s.recurrent, cost: CostOf(s.settings.Program),
		featureWidth: s.settings.Program.FeatureWidth(), stopped: make(chan struct{}), store: newStore(s.settings),
	}
	r.changed.L, r.patience = &r.mutex, time.AfterFunc(longestWait, r.stopWaiting)
	r.prefix = r.store.trunk(r.store.root, s.settings.Prefix)
	r.store.hold(r.prefix)
	go r.loop()
	return r
}

func (r *replica) open(shape Shape, c claim) *Tree {
	t := &Tree{replica: r, claim: c, answered: make(chan error, 1), stored: map[*Node]struct{}{}}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	counted := map[*Node]bool{}
	for _, tokens := range shape.Contexts {
		end := r.store.trunk(r.prefix, tokens)
		r.store.hold(end)
		t.anchors = append(t.anchors, end)
		t.Contexts = append(t.Contexts, &Node{trunk: end, branches: &branches{tree: t}})
		cached := end
		for !r.resumable(cached) {
			cached = cached.parent
		}
		for ; !cached.isRoot() && !counted[cached]; cached = cached.parent {
			counted[cached] = true
			t.usage.CachedTokens += len(cached.tokens)
		}
	}
	r.trees = append(r.trees, t)
	return t
}

func (r *replica) submit(t *Tree, reads []*Read, kept []*Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.returned(t)
	if err := r.failure.Load(); err != nil {
		t.answered <- *err
		return
	}
	t.remaining = 0
	r.store.passes++
	for _, read := range reads {
		for n := read.node; !n.computed && n.counted != r.store.passes; n = n.parent {
			n.counted = r.store.passes
			t.remaining += r.cost.weight(n)
		}
		read.node.reads = append(read.node.reads, read)
		r.store.want(read.node)
	}
	for _, n := range kept {
		r.store.hold(n)
	}
	for _, n := range t.kept {
		r.store.letGo(n)
	}
	t.reads, t.kept, t.unanswered, t.served = reads, kept, len(reads), max(t.served, r.clock)
}

func (r *replica) returned(t *Tree) {
	if t.awake {
		t.awake = false
		r.awake--
	}
	r.changed.Signal()
}

// longestWait bounds how long the device idles for trees that are working out their next round.
const longestWait = 2 * time.Millisecond

func (r *replica) stopWaiting() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, t := range r.trees {
		r.returned(t)
	}
}

func (r *replica) close(t *Tree) Usage {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.returned(t)
	for _, read := range t.reads {
		if !read.taken {
			r.store.unwant(read.node)
		}
	}
	for _, n := range slices.Concat(t.kept, t.anchors) {
		r.store.letGo(n)
	}
	r.store.trimCache()
	t.closed, t.reads = true, nil
	r.trees = slices.DeleteFunc(r.trees, func(other *Tree) bool { return other == t })
	return t.usage
}

// answer ends a tree's round.
func (r *replica) answer(t *Tree, err error) {
	if t.closed || t.unanswered == 0 && err != nil {
		return
	}
	if t.unanswered = 0; err == nil && r.capacity.InFlight == 1 {
		t.awake = true
		r.awake++
		r.patience.Reset(longestWait)
	}
	t.answered <- err
}

func (r *replica) fail(err error) {
	if r.failure.CompareAndSwap(nil, &err) {
		for _, t := range r.trees {
			r.answer(t, err)
		}
	}
	r.changed.Signal()
}

func (r *replica) loop() {
	defer close(r.stopped)
	defer r.runner.Close()
	var flying, spare []*batch
	var lastEnd time.Time
	for r.failure.Load() == nil {
		if len(flying) < r.capacity.InFlight {
			if len(spare) == 0 {
				spare = append(spare, &batch{replica: r})
			}
			if b := spare[len(spare)-1]; r.next(b, len(flying) == 0) {
				flying, spare = append(flying, b), spare[:len(spare)-1]
				b.started = time.Now()
				r.runner.Start(&b.pass)
				continue
			}
		}
		if len(flying) > 0 {
			b := flying[0]
			err := r.runner.Wait(&b.pass)
			flying, spare = flying[1:], append(spare, b)
			duration := min(time.Since(b.started), time.Since(lastEnd))
			lastEnd = time.Now()
			r.finish(b, duration, err)
		}
	}
}

// next plans a pass, and reports whether there is one. On the host's own cores it first lets the trees of the last
// pass ask for more, or they would be left out of every second pass.
func (r *replica) next(b *batch, wait bool) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer func() {
		if fault := recover(); fault != nil {
			r.fail(fmt.Errorf("scheduler: %v", fault))
		}
	}()
	for r.failure.Load() == nil {
		if r.awake == 0 && r.plan(b) {
			return true
		}
		if !wait {
			break
		}
		r.changed.Wait()
	}
	return false
}

func (r *replica) finish(b *batch, duration time.Duration, err error) {
	if observe := r.scheduler.settings.Observe; observe != nil {
		observe(PassStats{Rows: len(b.pass.Tokens), Trees: len(b.trees), Duration: duration})
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil {
		r.fail(fmt.Errorf("the device failed: %w", err))
		return
	}
	for _, t := range b.trees {
		t.usage.Compute += duration
	}
	features := b.pass.Features
	for _, n := range b.cells {
		size := len(n.tokens) * r.featureWidth
		n.features, features = slices.Clone(features[:size]), features[size:]
	}
	scores := slices.Clone(b.pass.Scores)
	for i, read := range b.reads {
		t, asked := read.node.branches.tree, b.pass.Reads[i]
		if t.unanswered == 0 {
			continue // the round has failed
		}
		read.Scores, read.Sampled = scores[asked.First:][:asked.Count:asked.Count], b.pass.Sampled[i]
		if read.Tap {
			read.Features = slices.Clone(b.pass.Features[read.tapAt*r.featureWidth:][:r.featureWidth])
		}
		if t.unanswered--; t.unanswered == 0 {
			r.answer(t, nil)
		}
	}
}
