package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"deg/engine/scheduler"
	"deg/kernels"
)

// hasher is a device whose scores are a hash of the path as the stores give it. It checks the contract of
// kernels.Pass on the way, so any slot, trace or state that the scheduler mixes up shows.
type hasher struct {
	t                     *testing.T
	capacity              kernels.Capacity
	recurrent             bool
	slots, traces, states map[int32]uint32
	passes                []int // rows
	before                func(*kernels.Pass) error
	err                   error
}

func mix(hash uint32, token int32) uint32 { return (hash*31 + uint32(token) + 1) % (1 << 23) }

func hashOf(path []int32) (hash uint32) {
	for _, token := range path {
		hash = mix(hash, token)
	}
	return hash
}

func (h *hasher) check(ok bool, format string, args ...any) {
	if !ok {
		h.t.Errorf(format, args...)
	}
}

func (h *hasher) Start(p *kernels.Pass) {
	if h.before != nil {
		h.err = h.before(p)
	}
	c := h.capacity
	h.passes = append(h.passes, len(p.Tokens))
	h.check(len(p.Tokens) <= c.Rows && len(p.Nodes) <= c.Nodes && len(p.Reads) <= c.Reads && len(p.Listed) <= c.Listed, "over capacity")
	offered, row := map[int32]bool{}, int32(0)
	for i, n := range p.Nodes {
		h.check(n.Parent < int32(i) && n.Slot/kernels.Cell == (n.Slot+n.Len-1)/kernels.Cell && int(n.Slot+n.Len) <= c.Slots &&
			int(n.State) < c.States && (n.Trace == kernels.None || int(n.Trace+n.Len) <= c.Traces) &&
			(!n.Shared || n.Slot%kernels.Cell == 0), "bad node %+v", n)
		if !n.Live() {
			offered[n.State] = true
			h.check(n.Parent == kernels.None || !p.Nodes[n.Parent].Live(), "resident below live")
			continue
		}
		h.check(n.Row == row && (n.State == kernels.None || !offered[n.State]), "bad live node %+v", n)
		row += n.Len
		for t := range n.Len {
			h.slots[n.Slot+t] = uint32(p.Tokens[n.Row+t])
			if n.Trace != kernels.None {
				h.traces[n.Trace+t] = uint32(p.Tokens[n.Row+t])
			}
		}
	}
	var byKeys, byState func(n, tokens int32) uint32
	byKeys = func(n, tokens int32) (hash uint32) {
		node := p.Nodes[n]
		if node.Parent != kernels.None {
			hash = byKeys(node.Parent, p.Nodes[node.Parent].Len)
		}
		for t := range tokens {
			hash = mix(hash, int32(h.slots[node.Slot+t]))
		}
		return hash
	}
	byState = func(n, tokens int32) (hash uint32) {
		node := p.Nodes[n]
		if !node.Live() && node.State != kernels.None {
			return h.states[node.State]
		}
		if node.Parent != kernels.None {
			hash = byState(node.Parent, p.Nodes[node.Parent].Len)
		}
		for t := range tokens {
			if node.Live() {
				hash = mix(hash, p.Tokens[node.Row+t])
			} else {
				h.check(node.Trace != kernels.None, "no trace to replay")
				hash = mix(hash, int32(h.traces[node.Trace+t]))
			}
		}
		return hash
	}
	for i, n := range p.Nodes {
		if n.Live() && n.State != kernels.None {
			h.states[n.State] = byState(int32(i), n.Len)
		}
		for _, read := range p.Reads {
			if t := read.Row - n.Row; n.Live() && t >= 0 && t < n.Len {
				hash := byKeys(int32(i), t+1)
				h.check(!h.recurrent || byState(int32(i), t+1) == hash, "keys and state disagree")
				p.Scores[read.First] = float32(hash)
			}
		}
	}
}

func (h *hasher) Wait(*kernels.Pass) error                       { return h.err }
func (h *hasher) Inspect(kernels.Buffer, int) ([]float32, error) { return nil, nil }
func (h *hasher) Close()                                         {}

func (h *hasher) rows() (total int) {
	for _, rows := range h.passes {
		total += rows
	}
	return total
}

var (
	roomy  = kernels.Capacity{Rows: 256, Nodes: 4096, Reads: 256, Listed: 4096, Masks: 4, Slots: 1 << 15, Traces: 4096, States: 64, InFlight: 1}
	tight  = kernels.Capacity{Rows: 64, Nodes: 700, Reads: 3, Listed: 5, Masks: 1, Slots: 20 * 64, Traces: 64, States: 5, InFlight: 2}
	prefix = []int32{7, 8, 9}
)

func start(t *testing.T, capacity kernels.Capacity, recurrent bool, cacheBytes int64) (*scheduler.Scheduler, *hasher) {
	program := &kernels.Program{}
	program.Add(&kernels.Project{W: &kernels.Dense{Cols: 1024, Values: make([]float32, 1<<18)}}, &kernels.Attention{Heads: 1, KVHeads: 1, HeadSize: 8})
	if recurrent {
		program.Add(&kernels.DeltaNet{ValueHeads: 1, HeadSize: 8})
	}
	h := &hasher{t: t, capacity: capacity, recurrent: recurrent, slots: map[int32]uint32{}, traces: map[int32]uint32{}, states: map[int32]uint32{}}
	s := scheduler.New([]kernels.Runner{h}, scheduler.Settings{Program: program, Capacity: capacity, Prefix: prefix, CacheBytes: cacheBytes})
	t.Cleanup(s.Close)
	return s, h
}

func tokens(random *rand.Rand, n, kinds int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = random.Int32N(int32(kinds))
	}
	return ids
}

func count(n int, first int32) (ids []int32) {
	for i := range n {
		ids = append(ids, first+int32(i))
	}
	return ids
}

func ask(n *scheduler.Node) *scheduler.Read {
	return n.Ask(&scheduler.Read{Kind: kernels.Among, Listed: []int32{0}})
}

// grow runs a random tree and holds each read to its path.
func grow(s *scheduler.Scheduler, random *rand.Rand) error {
	const longest = 200
	contexts := [][]int32{count([]int{0, 5, 64, 130, 300}[random.IntN(5)], random.Int32N(2))}
	tree, err := s.Open(context.Background(), scheduler.Shape{Contexts: contexts, Branch: longest})
	if err != nil {
		return err
	}
	defer tree.Close()
	type place struct {
		node *scheduler.Node
		path []int32
	}
	places := []place{{tree.Contexts[0], slices.Concat(prefix, contexts[0])}}
	for range 1 + random.IntN(8) {
		wanted := map[*scheduler.Read]uint32{}
		for range 1 + random.IntN(12) {
			from := places[max(0, len(places)-1-random.IntN(10))]
			if len(from.path)-len(places[0].path) > longest-70 {
				from = places[0]
			}
			added := tokens(random, []int{1, 1, 2, 9, 70}[random.IntN(5)], 3)
			next := place{from.node.Extend(added[:len(added)-1]...), slices.Concat(from.path, added)}
			if last := added[len(added)-1]; random.IntN(8) == 0 {
				next.node = next.node.Step(last)
			} else {
				next.node = next.node.Extend(last)
			}
			if random.IntN(3) > 0 {
				next.node.Keep()
			}
			places, wanted[ask(next.node)] = append(places, next), hashOf(next.path)
		}
		ctx, cancel := context.WithCancel(context.Background())
		if random.IntN(20) == 0 {
			go cancel()
		}
		err := tree.Run(ctx)
		cancel()
		if errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
		for read, want := range wanted {
			if uint32(read.Scores[0]) != want {
				return fmt.Errorf("read gave %v, want %d", read.Scores, want)
			}
		}
	}
	return nil
}

func TestEveryReadSeesItsOwnPath(t *testing.T) {
	for name, capacity := range map[string]kernels.Capacity{"roomy": roomy, "tight": tight} {
		for _, recurrent := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " recurrent=", recurrent), func(t *testing.T) {
				s, _ := start(t, capacity, recurrent, 20<<10)
				var clients sync.WaitGroup
				for client := range 6 {
					clients.Go(func() {
						random := rand.New(rand.NewPCG(uint64(client), 1))
						for range 40 {
							if err := grow(s, random); err != nil {
								t.Error(err)
							}
						}
					})
				}
				clients.Wait()
			})
		}
	}
}

func open(t *testing.T, s *scheduler.Scheduler, context []int32) *scheduler.Tree {
	t.Helper()
	tree, err := s.Open(t.Context(), scheduler.Shape{Contexts: [][]int32{context}, Branch: 200})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func run(t *testing.T, tree *scheduler.Tree) {
	if err := tree.Run(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestEachTokenIsComputedOnce(t *testing.T) {
	for _, recurrent := range []bool{false, true} {
		s, h := start(t, roomy, recurrent, 1<<20)
		tree := open(t, s, count(1000, 0))
		question := tree.Contexts[0].Extend(count(70, 0)...)
		for option := range int32(100) {
			ask(question.Extend(option, 1, 2))
		}
		question.Keep()
		run(t, tree)
		written := question
		for range 100 {
			written = written.Step(500)
			ask(written)
			written.Keep()
			run(t, tree)
		}
		tree.Close()
		if want := len(prefix) + 1000 + 70 + 300 + 100; h.rows() != want {
			t.Errorf("recurrent=%v: computed %d rows, want %d", recurrent, h.rows(), want)
		}

		h.passes, tree = nil, open(t, s, count(1000, 0))
		ask(tree.Contexts[0].Extend(1))
		run(t, tree)
		if cached := tree.Close().CachedTokens; h.rows() != 1 || cached != len(prefix)+1000 {
			t.Errorf("recurrent=%v: a repeated context computed %d rows with %d cached", recurrent, h.rows(), cached)
		}
	}
}

// gated holds each pass until the test lets it go.
func gated(h *hasher) chan struct{} {
	gate := make(chan struct{})
	h.before = func(*kernels.Pass) error {
		<-gate
		return nil
	}
	return gate
}

func decide(t *testing.T, s *scheduler.Scheduler, context []int32) {
	tree := open(t, s, context)
	defer tree.Close()
	ask(tree.Contexts[0].Extend(1))
	run(t, tree)
}

func TestWrongGuessesLeaveNothingBehind(t *testing.T) {
	for _, recurrent := range []bool{false, true} {
		s, h := start(t, roomy, recurrent, 0)
		tree := open(t, s, count(10, 0))
		written, rows := tree.Contexts[0], len(prefix)+10
		for round := range 50 {
			written = written.Step(500)
			guesses, _ := written.RoomToGuess(1)
			for node, i := written, 0; i <= guesses; node, i = node.Guess(7), i+1 {
				ask(node)
				node.Keep()
			}
			run(t, tree)
			for range round % 3 {
				written = written.Step(7)
			}
			rows += 1 + guesses
		}
		// The prefix and the context have a page each, and the chain has two.
		if highest := slices.Max(slices.Collect(maps.Keys(h.slots))); h.rows() != rows || written.BranchTokens() != 99 || highest >= 4*kernels.Cell {
			t.Errorf("recurrent=%v: %d rows, want %d; %d tokens, want 99; the highest slot is %d", recurrent, h.rows(), rows, written.BranchTokens(), highest)
		}
		tree.Close()
	}
}

func TestWaitingRequestsSharePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, h := start(t, roomy, true, 0)
		gate := gated(h)
		for i := range int32(11) {
			go decide(t, s, count(9, 100*i))
			synctest.Wait()
		}
		close(gate)
		synctest.Wait()
		if want := []int{len(prefix) + 10, 100}; !slices.Equal(h.passes, want) {
			t.Errorf("passes had %v rows, want %v", h.passes, want)
		}
	})
}

func TestLongRequestDoesNotHoldUpShortOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, h := start(t, roomy, true, 0)
		gate := gated(h)
		finished := make(chan struct{}, 1)
		go func() {
			decide(t, s, count(8000, 0))
			finished <- struct{}{}
		}()
		for i := int32(1); len(finished) == 0; i++ {
			synctest.Wait()
			done, before := make(chan struct{}, 1), h.rows()
			go func() {
				decide(t, s, count(99, 10000*i))
				done <- struct{}{}
			}()
			for synctest.Wait(); len(done) == 0; synctest.Wait() {
				gate <- struct{}{}
			}
			if waited := h.rows() - before; waited > 300 || i > 500 {
				t.Fatalf("short request %d, of 100 rows, took %d", i, waited)
			}
		}
	})
}

func TestAbandonedWorkIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, h := start(t, roomy, false, 0)
		gate := gated(h)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			tree := open(t, s, count(8000, 0))
			defer tree.Close()
			ask(tree.Contexts[0].Extend(1))
			if err := tree.Run(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		synctest.Wait()
		cancel()
		synctest.Wait()
		close(gate)
		synctest.Wait()
		if len(h.passes) != 1 {
			t.Errorf("ran %d passes, want only the one in flight", len(h.passes))
		}
	})
}

func TestDeviceErrorFailsRequestsAndHealth(t *testing.T) {
	s, h := start(t, roomy, false, 0)
	broken := errors.New("fell off the bus")
	h.before = func(*kernels.Pass) error { return broken }
	for range 2 {
		tree := open(t, s, nil)
		ask(tree.Contexts[0].Extend(1))
		if err := tree.Run(t.Context()); !errors.Is(err, broken) || !errors.Is(s.Err(), broken) {
			t.Errorf("got %v and health %v", err, s.Err())
		}
		tree.Close()
	}
}

func TestTreeThatCannotFitIsRefused(t *testing.T) {
	s, _ := start(t, tight, false, 0)
	if _, err := s.Open(t.Context(), scheduler.Shape{Contexts: [][]int32{count(tight.Slots, 0)}}); !errors.Is(err, scheduler.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestBusyTreeDoesNotIdleTheDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := start(t, roomy, false, 0)
		busy := open(t, s, nil)
		defer busy.Close()
		ask(busy.Contexts[0].Extend(1))
		run(t, busy)
		decide(t, s, count(9, 0)) // would never return
	})
}

func TestSmallTreesOvertakeOneThatWaitsForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := start(t, roomy, false, 0)
		first, done := open(t, s, count(roomy.Slots*3/4, 0)), make(chan struct{}, 1)
		go func() {
			decide(t, s, count(roomy.Slots/2, 1))
			done <- struct{}{}
		}()
		synctest.Wait()
		for range 1000 {
			decide(t, s, count(9, 0))
		}
		if len(done) > 0 {
			t.Error("two trees were given the same memory")
		}
		first.Close()
		<-done
	})
}
