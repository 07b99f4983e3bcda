//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"fmt"
	"slices"

	"deg/kernels"
)

// deltaPlan turns a forest into chunks: paths through one cell of the grid, so that a token has the same place in its
// chunk however the path was cut. Where a path forks inside a cell, each chunk repeats the tokens before the fork.
// Trunks are run ahead to checkpoints, and chains then take every chunk from the nearest state before it.
type deltaPlan struct {
	chunks []C.Chunk
	chains []C.Chain
	trunks []C.Trunk
	steps  []C.TrunkStep
	keeps  []C.Keep

	places []place
	links  []link
}

// place is where a node stands in its cell.
type place struct {
	// computed is set for live nodes and those replayed for them, and continued where such a node follows.
	computed, continued bool
	owned               bool
	offset              int32
	// before is the chunk that ends where the cell starts. Without one, the cell starts from origin.
	before, origin C.int32_t
}

// link is what planning knows of a chunk.
type link struct {
	origin, checkpoint C.int32_t
	children           int
	live, shared       bool
	claimed, runAhead  bool
}

// keptSource and checkpointOrigin are the encodings that abi.h describes.
func keptSource(row int32) C.int32_t       { return C.int32_t(-2 - row) }
func checkpointOrigin(index int) C.int32_t { return C.int32_t(-2 - index) }

func offersState(node *kernels.Node) bool { return !node.Live() && node.State != kernels.None }

// windowRow is the first kept row of a state's window. The traces come before all of them.
func windowRow(state int32, l limits) int32 { return int32(l.Traces) + C.kWindow*state }

func (d *deltaPlan) build(nodes []kernels.Node, l limits) error {
	d.chunks, d.chains, d.trunks, d.steps, d.keeps, d.links = d.chunks[:0], d.chains[:0], d.trunks[:0], d.steps[:0], d.keeps[:0], d.links[:0]
	d.places = filled(d.places, len(nodes), place{before: kernels.None, origin: kernels.None})
	for n := len(nodes) - 1; n >= 0; n-- {
		node, at := &nodes[n], &d.places[n]
		at.computed = node.Live() || at.continued && !offersState(node)
		if at.computed && !node.Live() && node.Trace == kernels.None {
			return fmt.Errorf("node %d must be replayed but has no traces", n)
		}
		if at.computed && node.Parent != kernels.None {
			d.places[node.Parent].continued = true
		}
	}
	for n := range nodes {
		if d.places[n].computed {
			d.addNode(nodes, int32(n), l)
		}
	}
	d.addTrunks(l.trunkSteps)
	d.addChains()
	return nil
}

// addNode leaves the node's place as its children will take it.
func (d *deltaPlan) addNode(nodes []kernels.Node, n int32, l limits) {
	node, at := &nodes[n], &d.places[n]
	if node.Parent != kernels.None {
		if parent := &nodes[node.Parent]; offersState(parent) {
			at.origin = C.int32_t(parent.State)
		} else {
			from := d.places[node.Parent]
			at.offset, at.before, at.origin = from.offset, from.before, from.origin
		}
	}
	at.offset += node.Len
	if node.Shared || node.Restart || at.offset == kernels.Cell || !at.continued {
		d.addChunk(nodes, n, l)
		at.offset, at.before = 0, C.int32_t(len(d.chunks)-1)
	}

	for i := int32(0); node.Live() && node.Trace != kernels.None && i < node.Len; i++ {
		d.keeps = append(d.keeps, C.Keep{source: C.int32_t(node.Row + i), kept: C.int32_t(node.Trace + i)})
	}
	if node.Live() && node.State != kernels.None {
		var window [C.kWindow]C.int32_t
		lastSources(window[:], nodes, n, l)
		for i, source := range window {
			d.keeps = append(d.keeps, C.Keep{source: source, kept: C.int32_t(windowRow(node.State, l)) + C.int32_t(i)})
		}
	}
}

func (d *deltaPlan) addChunk(nodes []kernels.Node, last int32, l limits) {
	node, at := &nodes[last], d.places[last]
	chunk := C.Chunk{parent: at.before, len: C.int32_t(at.offset), firstOwned: C.int32_t(at.offset), state: C.int32_t(node.State)}
	for i := range chunk.sources {
		chunk.sources[i] = kernels.None
	}
	lastSources(chunk.sources[:C.kWindow+chunk.len], nodes, last, l)
	for n := last; chunk.firstOwned > 0 && nodes[n].Live() && !d.places[n].owned; n = nodes[n].Parent {
		d.places[n].owned = true
		chunk.firstOwned -= C.int32_t(nodes[n].Len)
	}
	if at.before != kernels.None {
		d.links[at.before].children++
	}
	d.chunks = append(d.chunks, chunk)
	d.links = append(d.links, link{origin: at.origin, checkpoint: kernels.None, live: node.Live(), shared: node.Shared})
}

// lastSources says where the inputs of the last tokens of a node's path are.
func lastSources(sources []C.int32_t, nodes []kernels.Node, n int32, l limits) {
	for left := len(sources); left > 0; n = nodes[n].Parent {
		if n == kernels.None {
			for i := range left {
				sources[i] = kernels.None
			}
			return
		}
		node := &nodes[n]
		first, count := node.Trace, node.Len
		if offersState(node) {
			first, count = windowRow(node.State, l), C.kWindow
		}
		for i := count - 1; i >= 0 && left > 0; i-- {
			if left--; node.Live() {
				sources[left] = C.int32_t(node.Row + i)
			} else {
				sources[left] = keptSource(first + i)
			}
		}
	}
}

// addTrunks gives a checkpoint to each trunk chunk that something follows, while there is room. Trunks that share a
// prefix each repeat it, since no block waits for another.
func (d *deltaPlan) addTrunks(room int) {
	for last := len(d.chunks) - 1; last >= 0; last-- {
		end := d.links[last]
		if !end.shared || end.children == 0 || end.runAhead {
			continue
		}
		first := len(d.steps)
		for c := C.int32_t(last); c != kernels.None && len(d.steps) <= room; c = d.chunks[c].parent {
			d.steps = append(d.steps, C.TrunkStep{chunk: c})
		}
		steps := d.steps[first:]
		if len(d.steps) > room || len(steps) == 1 && end.children == 1 { // no room, or nothing to gain
			d.steps = d.steps[:first]
			continue
		}
		slices.Reverse(steps)
		for i := range steps {
			if l := &d.links[steps[i].chunk]; !l.runAhead {
				l.runAhead, l.checkpoint, steps[i].checkpoint = true, checkpointOrigin(first+i), 1
			}
		}
		d.trunks = append(d.trunks, C.Trunk{first: C.int32_t(first), steps: C.int32_t(len(steps)), origin: d.links[steps[0].chunk].origin})
	}
}

// addChains ends a chain at each leaf and checkpoint. The first chain through a chunk owns it.
func (d *deltaPlan) addChains() {
	for last, end := range d.links {
		if !end.live || end.children > 0 && !end.runAhead {
			continue
		}
		chain := C.Chain{last: C.int32_t(last)}
		for c := chain.last; ; {
			if chain.depth++; !d.links[c].claimed && d.links[c].live {
				d.links[c].claimed = true
				chain.owned++
			}
			chain.origin = d.links[c].origin
			if c = d.chunks[c].parent; c == kernels.None {
				break
			}
			if d.links[c].runAhead {
				chain.origin = d.links[c].checkpoint
				break
			}
		}
		d.chains = append(d.chains, chain)
	}
	// Blocks take chains in turn, so sorting by length spreads the work evenly.
	tokens := func(c C.Chain) int { return int((c.depth-1)*kernels.Cell + d.chunks[c.last].len) }
	slices.SortStableFunc(d.chains, func(x, y C.Chain) int { return tokens(y) - tokens(x) })
}
