package cpu

import (
	"math"
	"slices"

	"deg/kernels"
)

// kvCache holds float16 keys and values as [page][layer][head][keys | values], so that memory is touched only as
// pages come into use. With w the width of two vectors, a head's keys are [slot/w][dimension][slot%w] and its
// values [dimension/w][slot][dimension%w]: both products then read memory in order.
type kvCache struct {
	halves   []uint16
	pageSize int
	shapes   []*attentionShape

	// What follows describes the current pass.
	live  []liveNode
	paths []run
}

// liveNode is a node to compute, and its ancestors as a part of kvCache.paths.
type liveNode struct {
	*kernels.Node
	ancestors span
}

// run is tokens at consecutive positions and slots, within one page.
type run struct{ position, slot, len int }

// attentionShape is what layers of one shape share.
type attentionShape struct {
	heads, size, rotated int
	theta                float64
	frequencies          []float64
	angles               buffer    // for each row, its cosines and then its sines
	queries              []float32 // [key head][row][query head of the group][dimension]
}

func (c *kvCache) shape(r *runner, op *kernels.Attention) *attentionShape {
	for _, s := range c.shapes {
		if s.heads == op.Heads && s.size == op.HeadSize && s.rotated == op.Rotated && s.theta == op.Theta {
			return s
		}
	}
	s := &attentionShape{
		heads: op.Heads, size: op.HeadSize, rotated: op.Rotated, theta: op.Theta,
		angles:  r.newBuffer(r.capacity.Rows, op.Rotated),
		queries: allocate[float32](&r.memory, r.capacity.Rows*op.Heads*op.HeadSize),
	}
	for i := range op.Rotated / 2 {
		s.frequencies = append(s.frequencies, math.Pow(op.Theta, -float64(2*i)/float64(op.Rotated)))
	}
	c.shapes = append(c.shapes, s)
	return s
}

// reserve adds a layer to each page, and gives its offset there.
func (c *kvCache) reserve(op *kernels.Attention) int {
	offset := c.pageSize
	c.pageSize += op.KVHeads * 2 * kernels.Cell * op.HeadSize
	return offset
}

func (c *kvCache) allocate(r *runner) {
	c.halves = allocate[uint16](&r.memory, r.capacity.Slots/kernels.Cell*c.pageSize)
}

// prepare works out what all layers need to know of a pass.
func (c *kvCache) prepare(r *runner) {
	nodes := r.pass.Nodes
	c.live, c.paths = c.live[:0], c.paths[:0]
	for n := range nodes {
		if !nodes[n].Live() {
			continue
		}
		from := len(c.paths)
		for a := nodes[n].Parent; a != kernels.None; a = nodes[a].Parent {
			next := run{int(nodes[a].Position), int(nodes[a].Slot), int(nodes[a].Len)}
			if end := next.slot + next.len; len(c.paths) > from && c.paths[len(c.paths)-1].slot == end && end%kernels.Cell != 0 {
				next.len += c.paths[len(c.paths)-1].len
				c.paths = c.paths[:len(c.paths)-1]
			}
			c.paths = append(c.paths, next)
		}
		slices.Reverse(c.paths[from:])
		c.live = append(c.live, liveNode{&nodes[n], span{from, len(c.paths)}})
		for _, s := range c.shapes {
			for t := range nodes[n].Len {
				angles := s.angles.row(int(nodes[n].Row + t))
				for i, frequency := range s.frequencies {
					sin, cos := math.Sincos(float64(nodes[n].Position+t) * frequency)
					angles[i], angles[len(s.frequencies)+i] = float32(cos), float32(sin)
				}
			}
		}
	}
}
