//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"deg/kernels"
)

// tile is a matrix product kernel. All tiles of a variant give the same bits, so the choice is only about speed.
type tile struct {
	rows, columns int
	// cycles estimates a 64-deep step on an H100: the longer of its arithmetic and its loads from L2.
	cycles int
	kernel *kernel
}

var (
	mmaTiles   = []tile{{16, 32, 170, nil}, {64, 64, 340, nil}, {64, 128, 510, nil}, {128, 128, 820, nil}, {128, 256, 1650, nil}}
	wgmmaTiles = []tile{{64, 64, 340, nil}, {64, 128, 510, nil}, {128, 128, 620, nil}, {128, 256, 1060, nil}}
)

// tiles lists those that the variant can use on this card.
func (d *Device) tiles() ([]tile, error) {
	if d.only != nil {
		return []tile{*d.only}, nil
	}
	file, all := "gemm_mma", mmaTiles
	if d.variant.wgmma() {
		file, all = "gemm_wgmma", wgmmaTiles
	}
	var usable []tile
	for _, t := range all {
		var err error
		if t.kernel, err = d.kernel(file, fmt.Sprintf("%s_%dx%d", file, t.rows, t.columns)); err != nil {
			return nil, err
		}
		if t.kernel.resident > 0 {
			usable = append(usable, t)
		}
	}
	return usable, nil
}

// product is one matrix product of a program.
type product struct {
	device *Device
	label  string
	params C.GemmParams
	tiles  []tile
	// tuned has the tile that was measured to be fastest for a row count.
	tuned map[int]tile
}

func (c *compiled) newProduct(label string, params C.GemmParams) *product {
	tiles, err := c.device.tiles()
	c.err = cmp.Or(c.err, err)
	return &product{device: c.device, label: label, params: params, tiles: tiles, tuned: map[int]tile{}}
}

func (p *product) count(t tile, rows int) int {
	return divideUp(rows, t.rows) * divideUp(int(p.params.columns), t.columns)
}

// estimate gives the cycles of the busiest processor.
func (p *product) estimate(t tile, rows int) int {
	const stepsForEnds = 2 // filling the pipeline and storing
	return divideUp(p.count(t, rows), p.device.processors) * t.cycles * (int(p.params.depth)/64 + stepsForEnds)
}

func (p *product) tileFor(rows int) tile {
	if t, found := p.tuned[rows]; found {
		return t
	}
	return slices.MinFunc(p.tiles, func(a, b tile) int { return p.estimate(a, rows) - p.estimate(b, rows) })
}

func (p *product) launch(t tile, params C.GemmParams) launch {
	rows, depth := int(params.rows), int(params.depth)
	if !p.device.variant.wgmma() {
		return newLaunch(p.label, t.kernel, p.count(t, rows), params)
	}
	hopper := C.HopperGemmParams{gemm: params}
	err := errors.Join(encodeMap(&hopper.in, params.in, roundUp(rows, t.rows), depth, t.rows),
		encodeMap(&hopper.weights, params.weights, roundUp(int(params.columns), weightPadding), depth, t.columns))
	l := newLaunch(p.label, t.kernel, p.device.loopingGrid(min(p.count(t, rows), t.kernel.resident)), hopper)
	l.err = err
	return l
}

func (p *product) step(b bucket) launch {
	params := p.params
	params.rows = C.int32_t(b.rows)
	return p.launch(p.tileFor(b.rows), params)
}

// stages reports whether an operation also prepares the next one's normalised input, which saves a launch.
func stages(op, next kernels.Op) bool {
	first, ok := op.(*kernels.Project)
	second, secondOK := next.(*kernels.Project)
	return ok && secondOK && first.Epilogue == kernels.Residual && second.Epilogue != kernels.Residual &&
		second.In == first.Out && second.Norm != nil
}

// stagedPair is what a residual leaves for the next product: its scaled rows and their sums of squares.
func (c *compiled) stagedPair(b kernels.Buffer) (rows, squares address) {
	return c.narrowScratch("staged", c.buffers[b]).values,
		c.shared("squares", c.paddedRows()*c.buffers[b].width/C.kColumnGroup*wideBytes)
}

func (c *compiled) project(op *kernels.Project, staged bool, next kernels.Op, r *record) {
	out := c.buffers[op.Out]
	params := C.GemmParams{liveRows: c.pass + tableRowsList, depth: C.int32_t(c.buffers[op.In].width), columns: C.int32_t(out.width)}
	if staged {
		params.in, params.inSquares = c.stagedPair(op.In)
		params.eps = C.float(op.Norm.Eps)
	} else {
		params.in = c.narrowInput(c.buffers[op.In], op.Norm).values
	}
	if stages(op, next) {
		params.nextIn, params.nextSquares = c.stagedPair(op.Out)
		params.nextScale, _ = c.norm(next.(*kernels.Project).Norm)
	}
	var name string
	weights := matrixKey{w: op.W}
	switch op.Epilogue {
	case kernels.Store:
		name, params.epilogue, weights.paired = "store", C.kStoreNarrow, true
	case kernels.Residual:
		name, params.epilogue = "residual", C.kResidual
	case kernels.SwiGLU:
		name, params.epilogue, params.columns, weights.up = "SwiGLU", C.kSwiGLU, 2*params.columns, op.Up
	}
	if op.Epilogue != kernels.Residual {
		var finish func()
		out, finish = c.narrowOutput(op.Out)
		defer finish()
	}
	params.weights, params.out, params.outPitch = c.memory.matrix(weights), out.values, C.int32_t(out.pitch)

	p := c.newProduct(fmt.Sprintf("%d to %d, %s", params.depth, params.columns, name), params)
	c.products = append(c.products, p)
	r.weights, r.terms = weights, c.storeTerms(op)
	steps := []step{p.step}
	if hasAdapters(op) {
		steps = append(steps, c.adapt(params, r.terms, r.inner))
	}
	// A residual's terms come first, so that the input which it stages has them.
	if op.Epilogue == kernels.Residual {
		slices.Reverse(steps)
	}
	c.steps = append(c.steps, steps...)
}
