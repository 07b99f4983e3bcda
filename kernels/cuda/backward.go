//go:build cuda

package cuda

// #include "backward.h"
import "C"

import (
	"fmt"
	"math/bits"
	"slices"

	"deg/kernels"
)

// record is what an operation's backward pass needs of its forward one.
type record struct {
	// in is a copy of the operation's input, and inner holds what lies between the factors of its adapter's term.
	in        buffer
	inner     address
	weights   matrixKey
	terms     []address
	attention C.AttentionParams
	delta     C.DeltaParams
}

// firstAdapted gives the operation at which the backward pass ends, or -1.
func firstAdapted(p *kernels.Program) int {
	return slices.IndexFunc(p.Ops, func(op kernels.Op) bool {
		project, ok := op.(*kernels.Project)
		return ok && project.Term(1) != nil
	})
}

// keep adds a step that copies an operation's input, which later operations overwrite.
func (c *compiled) keep(op kernels.Op, r *record) {
	var in buffer
	switch op := op.(type) {
	case *kernels.Project:
		in, r.in = c.buffers[op.In], c.buffers[op.In]
		if op.Term(1) != nil {
			r.inner = c.memory.reserve(c.capacity.Rows * kernels.Rank * wideBytes)
		}
	case *kernels.Attention:
		in, r.in = c.buffers[op.In], c.buffers[op.In].narrowed()
	case *kernels.DeltaNet:
		in, r.in = c.buffers[op.In], c.buffers[op.In].narrowed()
	default:
		return
	}
	r.in.values = c.memory.reserve(c.paddedRows() * r.in.rowBytes())
	c.steps = append(c.steps, c.stage(r.in, in, nil, tableRowsList, false))
}

// backward is a program's backward pass. It has the forward pass's memory and scratch, and steps of its own, which
// take the exact number of rows. Every step adds to the slopes of its input, and those of an output that an
// operation overwrites are cleared once they are used.
type backward struct {
	compiled
	plan backwardPlan
	// These hold the plan's lists.
	paths, walk, trees, reads, listed address

	slopes     []buffer // follows the buffers
	transposes []launch // run once
	readSlopes readSlopes
	sites      []site
	// gradient has each site's Down and then its Up.
	gradient       address
	gradientValues int
}

// site is a product with a term to learn.
type site struct {
	op                int
	term              *kernels.LowRank
	forward, mirrored address
	gradient          int
}

func compileBackward(c *compiled, p *kernels.Program, records []record) *backward {
	b, m, rows := &backward{compiled: *c}, c.memory, c.capacity.Rows
	b.steps = nil
	b.paths, b.walk, b.trees = m.reserve(rows*C.sizeof_Path), m.reserve(rows*C.sizeof_Walk), m.reserve(rows*C.sizeof_Tree)
	b.reads, b.listed = m.reserve(c.capacity.Reads*C.sizeof_ReadSlopes), m.reserve(c.capacity.Listed*C.sizeof_LogitSlope)
	for _, slope := range c.buffers {
		slope.wide = true
		slope.values = m.reserve(c.paddedRows() * slope.rowBytes())
		b.slopes = append(b.slopes, slope)
	}
	for i, first := len(p.Ops)-1, firstAdapted(p); i >= first; i-- {
		switch op := p.Ops[i].(type) {
		case *kernels.Readout:
			b.readSlopes = b.compileReadSlopes(op)
		case *kernels.Tap:
			b.steps = append(b.steps, b.unstage(op.In, b.tapped(op), buffer{}, nil, tappedList, true))
		case *kernels.Project:
			b.projectSlopes(i, op, &records[i])
		case *kernels.Attention:
			b.attentionSlopes(op, &records[i])
		case *kernels.DeltaNet:
			b.deltaNetSlopes(op, &records[i])
		}
	}
	b.gradient = m.reserve(b.gradientValues * wideBytes)
	return b
}

// launchesFor gives the backward pass of what a plan ran forward.
func (b *backward) launchesFor(forward *plan) []launch {
	size := bucket{rows: len(forward.positions)}
	var cleared []launch
	for i := range b.slopes {
		cleared = append(cleared, b.clear(kernels.Buffer(i))(size))
	}
	return slices.Concat(cleared, b.readSlopes.launches(&forward.reads), b.launches(size))
}

// threadBlocks is the grid that gives each task a thread.
func (k *kernel) threadBlocks(tasks int) int { return divideUp(tasks, int(k.shape.threads)) }

func (b *backward) clear(which kernels.Buffer) step {
	k, slope := b.kernel("backward_project", "backward_clear"), b.slopes[which]
	return func(size bucket) launch {
		count := size.rows * slope.pitch
		return newLaunch("", k, k.threadBlocks(count/8), C.ClearParams{out: slope.values, count: C.int32_t(count)})
	}
}

// unstage is stage backward. It takes the slopes of normed rows to those of a buffer, whose values were in.
func (b *backward) unstage(which kernels.Buffer, normed, in buffer, norm *kernels.Norm, list address, scatter bool) step {
	k, slope := b.kernel("backward_project", "backward_unstage"), b.slopes[which]
	params := C.UnstageParams{
		pass: b.pass, rows: b.pass + list, scatter: flag(scatter), width: C.int32_t(slope.width),
		normedSlopes: normed.values, normedPitch: C.int32_t(normed.pitch),
		in: in.values, inWide: flag(in.wide), inSlopes: slope.values, inPitch: C.int32_t(slope.pitch),
	}
	params.scale, params.eps = b.norm(norm)
	return func(size bucket) launch { return newLaunch("", k, k.warpBlocks(size.rows), params) }
}

func (b *backward) attentionSlopes(op *kernels.Attention, r *record) {
	params := C.AttentionSlopeParams{
		forward: r.attention, paths: b.paths, walk: b.walk, outSlopes: b.slopes[op.Out].values, inSlopes: b.slopes[op.In].values,
		summaries: b.shared("summaries", b.capacity.Rows*op.Heads*2*wideBytes),
	}
	params.forward.in = r.in.values
	// Later layers have overwritten the queries. The keys and values that are stored again do not change.
	b.steps = append(b.steps, b.rotate(op, params.forward))
	for _, part := range []struct {
		name  string
		heads int
	}{{"queries", op.Heads}, {"keys", op.KVHeads}} {
		k := b.kernel("backward_attention", fmt.Sprintf("backward_%s_%d", part.name, op.HeadSize))
		b.steps = append(b.steps, func(size bucket) launch { return newLaunch("", k, k.warpBlocks(size.rows*part.heads), params) })
	}
	b.steps = append(b.steps, b.clear(op.Out))
}

func (b *backward) deltaNetSlopes(op *kernels.DeltaNet, r *record) {
	params := C.DeltaSlopeParams{
		forward: r.delta, paths: b.paths, walk: b.walk, trees: b.trees, outSlopes: b.slopes[op.Out].values, inSlopes: b.slopes[op.In].values,
		tokens: b.shared("tokens", b.capacity.Rows*op.ValueHeads*C.sizeof_DeltaToken),
		levels: C.int32_t(bits.Len(uint(b.capacity.Rows))), // see backwardPlan.visit
	}
	params.forward.in = r.in.values
	eachHead := func(name string) step {
		k := b.kernel("backward_delta", "backward_delta_"+name)
		return func(size bucket) launch { return newLaunch("", k, k.warpBlocks(size.rows*op.ValueHeads), params) }
	}
	sweep := func(name string) step {
		k, params := b.kernel("backward_delta", "backward_delta_"+name), params
		params.stacks = b.shared("stacks", k.resident*int(params.levels)*C.kSweptLines*C.kDeltaHead*wideBytes)
		return func(bucket) launch {
			params.treeCount = C.int32_t(len(b.plan.trees))
			return newLaunch("", k, b.device.loopingGrid(k.resident), params)
		}
	}
	b.steps = append(b.steps, eachHead("inputs"), sweep("columns"), eachHead("output"), sweep("column_slopes"), sweep("rows"),
		sweep("row_slopes"), eachHead("activations"), eachHead("descendants"), b.clear(op.Out))
}
