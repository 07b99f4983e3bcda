package scheduler

import (
	"slices"

	"deg/kernels"
)

// seal decides what the pass stores, writes its nodes, and frees what nothing wants after it. Passes run in order,
// so the next may reuse that memory while this one is in flight.
func (b *batch) seal() {
	var stores map[*Node]stored
	if b.recurrent {
		stores = b.save()
	}
	b.emit(stores)
	if b.featureWidth > 0 {
		b.tap()
	}
	b.pass.Scores = slices.Grow(b.pass.Scores[:0], len(b.pass.Listed))[:len(b.pass.Listed)]
	b.pass.Sampled = slices.Grow(b.pass.Sampled[:0], len(b.reads))[:len(b.reads)]
	for _, n := range b.live {
		n.computed = true
		n.reads = slices.DeleteFunc(n.reads, func(read *Read) bool { return read.taken })
	}
	for _, n := range b.resident {
		if n.stateUsed == b.number && n.saved != b.number {
			b.store.dropState(n)
		}
	}
	for _, read := range b.reads {
		b.store.unwant(read.node)
	}
}

// tap asks for the features of every trunk token, which stay with their node, and of the reads that want them.
func (b *batch) tap() {
	p := &b.pass
	for _, n := range b.live {
		if n.shared {
			b.cells = append(b.cells, n)
			for i := range n.tokens {
				p.Tapped = append(p.Tapped, n.row+int32(i))
			}
		}
	}
	places := map[*Node]int{}
	for _, read := range b.reads {
		if !read.Tap {
			continue
		}
		if _, known := places[read.node]; !known {
			places[read.node], p.Tapped = len(p.Tapped), append(p.Tapped, read.node.row)
		}
		read.tapAt = places[read.node]
	}
	p.Features = slices.Grow(p.Features[:0], len(p.Tapped)*b.featureWidth)[:len(p.Tapped)*b.featureWidth]
}

// stored is the trace or state that a live node writes in this pass.
type stored struct{ trace, state int32 }

// save gives traces or a state to the live nodes that a later pass will follow.
func (b *batch) save() map[*Node]stored {
	// settled counts each node's wants that this pass ends or takes over.
	settled := map[*Node]int32{}
	for _, read := range b.reads {
		settled[read.node]++
	}
	for _, n := range b.live {
		settled[n.parent]++
	}
	followed := func(n *Node) {
		for ; !n.isRoot() && n.saved != b.number; n = n.parent {
			if n.saved = b.number; n.state != kernels.None || n.onLine() && b.has(n, asLive) {
				break
			}
		}
	}
	for _, n := range slices.Concat(b.resident, b.live) {
		if n.wants > settled[n] {
			followed(n)
		}
	}

	stores := map[*Node]stored{}
	// Contexts come first, since theirs are the dearest states to lose.
	for _, shared := range []bool{true, false} {
		for _, n := range b.live {
			if n.shared != shared || n.saved != b.number {
				continue
			}
			if n.onLine() && n.state == kernels.None {
				if b.store.placeState(n, b.number); n.state == kernels.None {
					followed(n.parent)
				}
				stores[n] = stored{kernels.None, n.state}
			} else if !n.onLine() && n.trace == kernels.None {
				b.store.placeTrace(n)
				stores[n] = stored{n.trace, kernels.None}
			}
		}
	}
	return stores
}

// follows reports whether b is the place after a within one page.
func follows(a, b int32) bool { return a != kernels.None && b == a+1 && b%kernels.Cell != 0 }

// joinsResident reports whether a resident node can be one kernels.Node with its parent.
func (b *batch) joinsResident(n *Node) bool {
	p := n.parent
	return !p.shared && follows(p.slot, n.slot) && p.state == kernels.None && (!p.onLine() || p.restart && n.restart) &&
		(follows(p.trace, n.trace) || p.trace == kernels.None && n.trace == kernels.None)
}

// emit writes the pass's nodes, joining chains of tokens.
func (b *batch) emit(stores map[*Node]stored) {
	var previous *Node
	write := func(n *Node, as, above int, s stored, joins bool) {
		nodes := b.pass.Nodes
		if joins && previous == n.parent && above == as && n.parent.roles[as].children == 1 {
			last := &nodes[len(nodes)-1]
			last.Len, last.State, last.Restart = last.Len+1, s.state, n.restart
		} else {
			node := kernels.Node{
				Parent: n.parent.roles[above].index, Position: n.position, Len: int32(len(n.tokens)), Row: kernels.None,
				Slot: n.slot, State: s.state, Trace: s.trace, Adapter: n.adapter, Shared: n.shared, Restart: n.restart,
			}
			if n.parent.isRoot() {
				node.Parent = kernels.None
			}
			if as == asLive {
				node.Row = n.row
			}
			b.pass.Nodes = append(nodes, node)
		}
		n.roles[as].index, previous = int32(len(b.pass.Nodes)-1), n
	}
	for _, n := range b.resident {
		offered := stored{n.trace, n.state}
		if _, fresh := stores[n]; fresh {
			offered = stored{kernels.None, kernels.None}
		}
		_, parentFresh := stores[n.parent]
		write(n, asResident, asResident, offered, offered == stored{n.trace, n.state} && !parentFresh && b.joinsResident(n))
	}
	last := stored{kernels.None, kernels.None}
	for _, n := range b.live {
		s, ok := stores[n]
		if !ok {
			s = stored{kernels.None, kernels.None}
		}
		write(n, asLive, n.above, s, !n.parent.onLine() && follows(n.parent.slot, n.slot) && n.parent.adapter == n.adapter &&
			(follows(last.trace, s.trace) || last.trace == kernels.None && s.trace == kernels.None))
		last = s
	}
}
