package scheduler

import (
	"container/list"
	"encoding/binary"
	"slices"

	"deg/kernels"
)

// store keeps account of a device's slots, traces and states. A branch node gives its share back as soon as it is
// not wanted; a trunk node then waits in the cache. A node has a slot only if all its ancestors do.
type store struct {
	slots, traces pages
	traceCursor   *page
	states        []*Node // each state's owner

	passes int

	root   *Node
	trunks map[trunkKey]*Node

	cache                  list.List // of *Node, oldest first, so children come before their parents
	cacheBytes, cacheLimit int64
	cost                   Cost
}

type trunkKey struct {
	parent *Node
	tokens string
}

func keyOf(parent *Node, tokens []int32) trunkKey {
	bytes, _ := binary.Append(nil, binary.NativeEndian, tokens) // fails only for types of no fixed size
	return trunkKey{parent, string(bytes)}
}

func newStore(s Settings) *store {
	return &store{
		slots: newPages(s.Capacity.Slots), traces: newPages(s.Capacity.Traces), states: make([]*Node, s.Capacity.States),
		root:   &Node{shared: true, computed: true, wants: 1, slot: kernels.None, trace: kernels.None, state: kernels.None},
		trunks: map[trunkKey]*Node{}, cacheLimit: s.CacheBytes, cost: CostOf(s.Program),
	}
}

// trunk finds or adds the shared nodes that follow parent by these tokens, and gives the last.
func (s *store) trunk(parent *Node, tokens []int32) *Node {
	for cell := range slices.Chunk(tokens, kernels.Cell) {
		key := keyOf(parent, cell)
		n := s.trunks[key]
		if n == nil {
			n = newNode(parent, int32(len(cell)))
			n.tokens, n.shared = slices.Clone(cell), true
			s.trunks[key] = n
		}
		parent = n
	}
	return parent
}

func (s *store) hold(n *Node) {
	n.holds++
	s.want(n)
}

func (s *store) letGo(n *Node) {
	n.holds--
	s.unwant(n)
}

func (s *store) want(n *Node) {
	for n.wants++; n.wants == 1; n.wants++ {
		s.leaveCache(n)
		n = n.parent
	}
}

func (s *store) unwant(n *Node) {
	for n.wants--; n.wants == 0; n.wants-- {
		if n.shared && n.computed {
			n.idle = s.cache.PushBack(n)
			s.cacheBytes += s.size(n)
		} else {
			s.free(n)
		}
		n = n.parent
	}
}

func (s *store) size(n *Node) int64 {
	if n.state != kernels.None {
		return kernels.Cell*s.cost.SlotBytes + s.cost.StateBytes
	}
	return kernels.Cell * s.cost.SlotBytes
}

func (s *store) leaveCache(n *Node) {
	if n.idle != nil {
		s.cache.Remove(n.idle)
		n.idle, s.cacheBytes = nil, s.cacheBytes-s.size(n)
	}
}

func (s *store) trimCache() {
	for s.cacheBytes > s.cacheLimit {
		s.free(s.cache.Front().Value.(*Node))
	}
}

func (s *store) free(n *Node) {
	s.leaveCache(n)
	s.dropState(n)
	s.slots.give(&n.slot)
	s.traces.give(&n.trace)
	n.computed = false
	if n.shared {
		delete(s.trunks, keyOf(n.parent, n.tokens))
	} else {
		delete(n.branches.tree.stored, n)
	}
}

func (s *store) flush(t *Tree) {
	for n := range t.stored {
		s.free(n)
	}
}

func (s *store) pagesOf(t *Tree) int {
	used := map[int32]bool{}
	for n := range t.stored {
		used[n.slot/kernels.Cell] = true
	}
	return len(used)
}

// placeSlot reports whether the node has its slots. Chains are kept consecutive, which attention reads fastest.
func (s *store) placeSlot(n *Node) bool {
	if n.slot != kernels.None {
		return true
	}
	var p *page
	if t := n.branches; t != nil {
		if !n.parent.shared && s.slots.follows(n.parent.slot) {
			p = s.slots.of(n.parent.slot)
		} else if !n.restart && t.tree.cursor.openTo(t.tree) {
			p = t.tree.cursor
		}
	}
	for p == nil {
		if p = s.slots.fresh(); p == nil {
			if s.cache.Len() == 0 {
				return false
			}
			s.free(s.cache.Front().Value.(*Node))
		}
	}
	n.slot = p.take()
	if t := n.branches; t != nil {
		p.owner, t.tree.stored[n] = t.tree, struct{}{}
		if !n.restart && !t.tree.cursor.openTo(t.tree) {
			t.tree.cursor = p
		}
	}
	return true
}

func (s *store) placeTrace(n *Node) {
	if !s.traceCursor.openTo(nil) {
		s.traceCursor = s.traces.fresh()
	}
	if s.traceCursor != nil {
		n.trace = s.traceCursor.take()
	}
}

// placeState takes a free state or else the one that is missed least, but none that this pass uses and none at
// the end of an open context.
func (s *store) placeState(n *Node, pass int) {
	best := slices.Index(s.states, nil)
	if best < 0 {
		for i, owner := range s.states {
			if owner.stateUsed == pass || owner.shared && owner.holds > 0 {
				continue
			}
			if best < 0 || cheaper(owner, s.states[best]) {
				best = i
			}
		}
		if best < 0 {
			return
		}
		s.dropState(s.states[best])
	}
	s.states[best], n.state, n.stateUsed = n, int32(best), pass
}

func cheaper(a, b *Node) bool {
	if (a.wants == 0) != (b.wants == 0) {
		return a.wants == 0
	}
	return a.stateUsed < b.stateUsed
}

func (s *store) dropState(n *Node) {
	if n.state == kernels.None {
		return
	}
	if n.idle != nil {
		s.cacheBytes -= s.cost.StateBytes
	}
	s.states[n.state], n.state = nil, kernels.None
}
