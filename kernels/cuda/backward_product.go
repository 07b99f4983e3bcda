//go:build cuda

package cuda

// #include "backward.h"
import "C"

import (
	"deg/kernels"
)

// wideProduct multiplies whole rows of in by stored weights, into float32.
func (b *backward) wideProduct(out, in buffer, weights address) *product {
	return b.newProduct("", C.GemmParams{
		in: in.values, depth: C.int32_t(in.pitch), weights: weights,
		out: out.values, columns: C.int32_t(out.width), outPitch: C.int32_t(out.pitch), epilogue: C.kStoreWide,
	})
}

// transposed stores the transpose of a stored matrix's first rows, which may include its padding.
func (b *backward) transposed(key matrixKey, rows int) address {
	_, columns := key.w.Shape()
	k, padded := b.kernel("backward_project", "backward_transpose"), roundUp(columns, weightPadding)
	params := C.TransposeParams{
		in: b.memory.matrix(key), inColumns: C.int32_t(columns),
		out: b.memory.reserve(padded * rows * narrowBytes), outRows: C.int32_t(padded), outColumns: C.int32_t(rows),
	}
	for row := range int32(len(params.inOrder)) {
		params.inOrder[row], params.outOrder[row] = C.int32_t(key.order()(row)), C.int32_t(storedRow(row))
	}
	if b.err == nil {
		b.transposes = append(b.transposes, newLaunch("", k, k.threadBlocks(padded*rows/8), params))
	}
	return params.out
}

func (b *backward) scratchOf(role string, width int, wide bool) buffer {
	made := buffer{width: width, pitch: width, wide: wide}
	made.values = b.shared(role, b.paddedRows()*made.rowBytes())
	return made
}

func (b *backward) projectSlopes(index int, op *kernels.Project, r *record) {
	var x, dy buffer
	if op.Epilogue == kernels.SwiGLU || op.Term(1) != nil {
		x = b.narrowInput(r.in, op.Norm)
	}
	if slope := b.slopes[op.Out]; op.Epilogue == kernels.SwiGLU {
		dy = b.gateSlopes(slope, x, r)
	} else {
		dy = b.scratchOf("output slopes", slope.pitch, false) // with the padding, which is zero
		b.steps = append(b.steps, b.stage(dy, slope, nil, tableRowsList, false))
	}
	if op.Epilogue != kernels.Residual {
		b.steps = append(b.steps, b.clear(op.Out))
	}
	dx := b.scratchOf("input slopes", r.in.width, true)
	product := b.wideProduct(dx, dy, b.transposed(r.weights, dy.pitch))
	b.steps = append(b.steps, product.step)

	if term := op.Term(1); term != nil {
		// With its factors exchanged, the term takes slopes backward.
		s := site{op: index, term: term, forward: r.terms[0], mirrored: b.memory.reserve(termBytes(term))}
		s.gradient, dy.width = b.gradientValues, b.slopes[op.Out].width
		innerSlopes := b.scratchOf("inner slopes", kernels.Rank, true).values
		b.steps = append(b.steps, b.adapt(product.params, []address{s.mirrored}, innerSlopes), b.outer(innerSlopes, x), b.outer(r.inner, dy))
		b.sites = append(b.sites, s)
	}
	b.steps = append(b.steps, b.unstage(op.In, dx, r.in, op.Norm, tableRowsList, false))
}

// gateSlopes makes a SwiGLU's two factors again, since its product keeps neither, and gives their slopes.
func (b *backward) gateSlopes(slope, x buffer, r *record) buffer {
	factors, slopes := b.scratchOf("factors", 2*slope.pitch, true), b.scratchOf("output slopes", 2*slope.pitch, false)
	k := b.kernel("backward_project", "backward_gate")
	b.steps = append(b.steps, b.wideProduct(factors, x, b.memory.matrix(r.weights)).step, func(size bucket) launch {
		count := size.rows * slope.pitch
		return newLaunch("", k, k.threadBlocks(count/8),
			C.GateParams{factors: factors.values, outSlopes: slope.values, factorSlopes: slopes.values, count: C.int32_t(count)})
	})
	return slopes
}

// outer makes leftᵀ right the next part of the gradient.
func (b *backward) outer(left address, right buffer) step {
	k, at := b.kernel("backward_project", "backward_outer"), address(b.gradientValues*wideBytes)
	b.gradientValues += kernels.Rank * right.width
	return func(size bucket) launch {
		return newLaunch("", k, divideUp(right.width, 32), C.OuterParams{
			left: left, right: right.values, out: b.gradient + at,
			rows: C.int32_t(size.rows), width: C.int32_t(right.width), rightPitch: C.int32_t(right.pitch),
		})
	}
}

// readSlopes is the readout backward. It starts from the normalised rows and partial sums that the pass left.
type readSlopes struct {
	forward        *readout
	logits, listed *kernel
	product        *product
	scatter        step
	params         C.ReadSlopeParams
}

func (b *backward) compileReadSlopes(op *kernels.Readout) readSlopes {
	in := b.buffers[op.In]
	logitSlopes, normed := buffer{pitch: bufferPitch(op.Vocabulary)}, buffer{width: in.width, pitch: in.width, wide: true}
	logitSlopes.values = b.memory.reserve(roundUp(min(logitRows, b.capacity.Reads), rowPadding) * logitSlopes.rowBytes())
	normed.values = b.memory.reserve(b.capacity.Reads * normed.rowBytes())
	return readSlopes{
		forward: &b.readout, logits: b.kernel("backward_readout", "backward_logits"), listed: b.kernel("backward_readout", "backward_listed"),
		product: b.wideProduct(normed, logitSlopes, b.transposed(matrixKey{w: op.Table}, logitSlopes.pitch)),
		scatter: b.unstage(op.In, normed, in, &op.Norm, readRowsList, true),
		params: C.ReadSlopeParams{
			forward: b.readout.params, reads: b.reads, listed: b.listed,
			logitSlopes: logitSlopes.values, slopePitch: C.int32_t(logitSlopes.pitch), normedSlopes: normed.values,
		},
	}
}

func (r *readSlopes) launches(plan *readPlan) (launches []launch) {
	if len(plan.rows) == 0 {
		return nil
	}
	for first := 0; first < len(plan.jobs); first += logitRows {
		rows, params, product := min(logitRows, len(plan.jobs)-first), r.params, r.product.params
		params.rows, params.forward.firstJob = C.int32_t(rows), C.int32_t(first)
		product.rows, product.out = C.int32_t(rows), product.out+address(first*int(product.outPitch)*wideBytes)
		launches = append(launches, r.forward.logitsOf(first, rows),
			newLaunch("", r.logits, r.logits.threadBlocks(rows*int(params.slopePitch)/8), params),
			r.product.launch(r.product.tileFor(rows), product))
	}
	return append(launches, newLaunch("", r.listed, r.listed.warpBlocks(len(plan.rows)), r.params), r.scatter(bucket{rows: len(plan.rows)}))
}
