package scheduler

import (
	"slices"
	"time"

	"deg/kernels"
)

// batch is a pass being planned or run. A node may be in it twice: resident for what builds on its stored keys,
// and live because it is read again or its state was lost.
type batch struct {
	*replica
	pass    kernels.Pass
	number  int
	started time.Time

	live, resident []*Node // parents first
	reads          []*Read // follows pass.Reads
	cells          []*Node // the trunk nodes whose rows lead pass.Tapped
	trees          []*Tree
	starved        *Tree // found no free slots

	rows, nodes int // nodes is an upper bound
	masks       map[*uint32]int32

	chain, ancestors []*Node // scratch
}

// marks is a node's part in the pass being planned. Passes and rounds share one numbering.
type marks struct {
	roles     [2]role
	above     int // the role in which a live node's parent serves it
	row       int32
	stateUsed int // the last pass that stored or offered the node's state
	saved     int // the last pass after which the node had to be resumable
	counted   int // the last round whose cost included the node
}

const (
	asResident = iota
	asLive
)

type role struct {
	pass     int
	children int32
	index    int32 // in pass.Nodes
}

func (b *batch) has(n *Node, as int) bool { return n.roles[as].pass == b.number }

func (b *batch) reset() {
	b.store.passes++
	p := &b.pass
	*p = kernels.Pass{
		Tokens: p.Tokens[:0], Nodes: p.Nodes[:0], Reads: p.Reads[:0], Listed: p.Listed[:0], Masks: p.Masks[:0],
		Tapped: p.Tapped[:0], Scores: p.Scores, Sampled: p.Sampled, Features: p.Features,
	}
	for _, nodes := range [][]*Node{b.live, b.resident, b.cells, b.chain[:cap(b.chain)], b.ancestors[:cap(b.ancestors)]} {
		clear(nodes) // or they would keep closed trees alive
	}
	clear(b.reads)
	clear(b.trees)
	*b = batch{
		replica: b.replica, pass: *p, number: b.store.passes, masks: map[*uint32]int32{},
		live: b.live[:0], resident: b.resident[:0], reads: b.reads[:0], cells: b.cells[:0], trees: b.trees[:0], chain: b.chain, ancestors: b.ancestors,
	}
}

// resumable reports whether a live node could follow n as it is stored.
func (r *replica) resumable(n *Node) bool {
	if !n.computed {
		return false
	}
	for ; r.recurrent && !n.isRoot() && n.state == kernels.None; n = n.parent {
		if n.trace == kernels.None {
			return false
		}
	}
	return true
}

// take adds the tree's next reads and what they need, up to about quota, and gives the weight it added.
func (b *batch) take(t *Tree, quota float64) (took float64) {
	reads := len(b.reads)
	for ; len(t.reads) > 0; t.reads = t.reads[1:] {
		read := t.reads[0]
		if read.taken {
			continue
		}
		took += b.reach(t, read.node, quota-took, took == 0)
		if !b.has(read.node, asLive) || !read.taken && !b.addRead(read) {
			break
		}
	}
	if len(b.reads) > reads {
		t.flushes = 0
	}
	if took > 0 || len(b.reads) > reads {
		b.trees = append(b.trees, t)
	}
	return took
}

// reach makes the path to target live, as far as there is room. It stops only on grid lines, where a state can be
// stored. With force it goes to the first of them whatever the quota.
func (b *batch) reach(t *Tree, target *Node, quota float64, force bool) (took float64) {
	chain := b.chain[:0]
	for n := target; !b.has(n, asLive) && (n == target || !b.resumable(n)); n = n.parent {
		chain = append(chain, n)
	}
	slices.Reverse(chain)
	b.chain = chain
	for len(chain) > 0 {
		cell, rows, weight := chain, 0, 0.0
		if i := slices.IndexFunc(chain, (*Node).onLine); i >= 0 {
			cell = chain[:i+1]
		}
		for _, n := range cell {
			rows, weight = rows+len(n.tokens), weight+b.cost.weight(n)
		}
		if b.rows+rows > b.capacity.Rows || took+weight > quota+kernels.Cell/4 && (took > 0 || !force) || !b.addCell(t, cell) {
			break
		}
		t.heaviestCell = max(t.heaviestCell, weight)
		b.rows, took, chain = b.rows+rows, took+weight, chain[len(cell):]
	}
	return took
}

func (b *batch) addCell(t *Tree, cell []*Node) bool {
	parent, above := cell[0].parent, asLive
	ancestors := b.ancestors[:0]
	nodes := len(cell) + 1
	if !b.has(parent, asLive) {
		above = asResident
		for n := parent; !n.isRoot() && !b.has(n, asResident); n = n.parent {
			ancestors = append(ancestors, n)
			if !b.joinsResident(n) {
				nodes++
			}
		}
	}
	if b.ancestors = ancestors; b.nodes+nodes > b.capacity.Nodes {
		return false
	}
	for _, n := range cell {
		if !b.store.placeSlot(n) {
			b.starved = t
			return false
		}
	}
	b.nodes += nodes
	for _, n := range slices.Backward(ancestors) {
		n.roles[asResident] = role{pass: b.number}
		n.parent.roles[asResident].children++
		b.resident = append(b.resident, n)
	}
	if above == asResident && b.recurrent {
		for n := parent; !n.isRoot(); n = n.parent {
			if n.state != kernels.None {
				n.stateUsed = b.number
				break
			}
		}
	}
	for _, n := range cell {
		n.roles[asLive], n.above, n.row = role{pass: b.number}, above, int32(len(b.pass.Tokens))
		n.parent.roles[above].children++
		b.live, b.pass.Tokens, above = append(b.live, n), append(b.pass.Tokens, n.tokens...), asLive
		for _, read := range n.reads {
			if !read.taken && !b.addRead(read) {
				break
			}
		}
	}
	return true
}

func (b *batch) addRead(read *Read) bool {
	p := &b.pass
	if len(p.Reads) == b.capacity.Reads || len(p.Listed)+len(read.Listed) > b.capacity.Listed {
		return false
	}
	var mask int32
	if read.Kind == kernels.Sample {
		var known bool
		if mask, known = b.masks[&read.Mask[0]]; !known {
			if len(b.masks) == b.capacity.Masks {
				return false
			}
			mask = int32(len(p.Masks))
			b.masks[&read.Mask[0]], p.Masks = mask, append(p.Masks, read.Mask...)
		}
	}
	p.Reads = append(p.Reads, kernels.Read{
		Row: read.node.row, Kind: read.Kind, First: int32(len(p.Listed)), Count: int32(len(read.Listed)),
		Mask: mask, Temperature: read.Temperature, Seed: read.Seed,
	})
	p.Listed, b.reads, read.taken = append(p.Listed, read.Listed...), append(b.reads, read), true
	return true
}
