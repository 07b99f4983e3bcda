//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"slices"

	"deg/kernels"
)

// attentionPlan cuts every path's keys into blocks, and the rows into tiles. Blocks start at each trunk node and at
// the trunk's end, and then every kKeyBlock tokens, so a key's place does not depend on how branches are cut.
type attentionPlan struct {
	tiles    []C.QueryTile
	segments []C.Segment
	blocks   []C.KeyBlock

	ends   []pathEnd
	costed []costedTile
	open   openTile
}

// pathEnd names the block with a node's last key, and the last block of its trunk.
type pathEnd struct{ newest, trunk C.int32_t }

type queryTile = C.QueryTile

type costedTile struct {
	queryTile
	blocks C.int32_t
}

// openTile is the tile being filled. All its segments lead to the block trunk.
type openTile struct {
	queryTile
	trunk        C.int32_t
	lastNode     int32
	branchBlocks C.int32_t
}

func (a *attentionPlan) build(nodes []kernels.Node, tileTokens int32) {
	a.tiles, a.segments, a.blocks, a.ends, a.costed = a.tiles[:0], a.segments[:0], a.blocks[:0], a.ends[:0], a.costed[:0]
	a.open = openTile{}
	for n := range nodes {
		a.addKeys(nodes, &nodes[n])
	}
	for n := range nodes {
		for done := int32(0); nodes[n].Live() && done < nodes[n].Len; {
			done += a.addQueries(nodes, int32(n), done, tileTokens)
		}
	}
	a.closeTile()

	// The longest tiles start first, so that the short ones fill the gaps.
	slices.SortStableFunc(a.costed, func(x, y costedTile) int { return int(y.blocks - x.blocks) })
	for _, tile := range a.costed {
		a.tiles = append(a.tiles, tile.queryTile)
	}
}

func (a *attentionPlan) addKeys(nodes []kernels.Node, node *kernels.Node) {
	end, used := pathEnd{kernels.None, kernels.None}, C.int32_t(C.kKeyBlock)
	if node.Parent != kernels.None {
		if end = a.ends[node.Parent]; !nodes[node.Parent].Shared {
			used = C.int32_t(node.Position) - a.blocks[end.newest].position
		}
	}
	// The first child continues its parent's block, whose own rows do not see later positions. Others copy it.
	if used < C.kKeyBlock && a.blocks[end.newest].count > used {
		fork := a.blocks[end.newest]
		end.newest = a.newBlock(fork.previous, fork.position)
		copy(a.blocks[end.newest].slots[:used], fork.slots[:])
	}
	for i := range node.Len {
		if used == C.kKeyBlock {
			end.newest, used = a.newBlock(end.newest, C.int32_t(node.Position+i)), 0
		}
		block := &a.blocks[end.newest]
		block.slots[used] = C.int32_t(node.Slot + i)
		used++
		block.count = used
	}
	if node.Shared {
		end.trunk = end.newest
	}
	a.ends = append(a.ends, end)
}

func (a *attentionPlan) newBlock(previous, position C.int32_t) C.int32_t {
	block := C.KeyBlock{previous: previous, position: position}
	for i := range block.slots {
		block.slots[i] = kernels.None
	}
	a.blocks = append(a.blocks, block)
	return C.int32_t(len(a.blocks) - 1)
}

// depth estimates how many blocks lead from the root through that one.
func (a *attentionPlan) depth(block C.int32_t) C.int32_t {
	if block == kernels.None {
		return 0
	}
	return a.blocks[block].position/C.kKeyBlock + 1
}

// addQueries puts some of a node's remaining tokens into the open tile and returns how many, or closes the tile.
func (a *attentionPlan) addQueries(nodes []kernels.Node, n, done, tileTokens int32) int32 {
	node, open := &nodes[n], &a.open
	count := min(node.Len-done, tileTokens-int32(open.tokens))
	newest, trunk := a.ends[n].newest, a.ends[n].trunk
	for count > 0 && int32(a.blocks[newest].position) >= node.Position+done+count {
		newest = a.blocks[newest].previous
	}
	if node.Shared {
		trunk = newest
	}

	// A child's keys include its parent's, so it extends that segment. Other branches join a tile to share the reading
	// of its trunk, while their own keys do not make it much longer.
	const fewBlocks = 8
	own, sameTrunk := a.depth(newest)-a.depth(trunk), trunk == open.trunk && trunk != kernels.None
	switch {
	case open.tokens == 0:
		open.row, open.segment = C.int32_t(node.Row+done), C.int32_t(len(a.segments))
		fallthrough
	case count > 0 && node.Parent != open.lastNode && sameTrunk && open.branchBlocks+own <= max(fewBlocks, a.depth(trunk)):
		a.segments = append(a.segments, C.Segment{first: open.tokens})
		open.segments, open.branchBlocks = open.segments+1, open.branchBlocks+own
	case count == 0 || node.Parent != open.lastNode || open.segments > 1 && !sameTrunk:
		a.closeTile()
		return 0
	}
	open.tokens, open.trunk, open.lastNode = open.tokens+C.int32_t(count), trunk, n
	last := &a.segments[len(a.segments)-1]
	last.newest, last.end = newest, open.tokens
	return count
}

// closeTile ends each branch's segment at the trunk, and adds one in which all rows read that.
func (a *attentionPlan) closeTile() {
	open := &a.open
	own := slices.DeleteFunc(a.segments[open.segment:], func(s C.Segment) bool { return s.newest == open.trunk })
	for i := range own {
		own[i].stop = open.trunk
	}
	a.segments = a.segments[:int(open.segment)+len(own)]
	if open.trunk != kernels.None {
		a.segments = append(a.segments, C.Segment{newest: open.trunk, stop: kernels.None, end: open.tokens})
	}
	open.segments = C.int32_t(len(a.segments)) - open.segment
	a.costed = append(a.costed, costedTile{open.queryTile, open.branchBlocks + a.depth(open.trunk)})
	*open = openTile{}
}
