package cpu

import (
	"unsafe"

	"deg/kernels"
)

// quantiser turns rows of a buffer into the left side of a product.
type quantiser struct {
	in      buffer
	norm    *kernels.Norm
	factors []float32
}

func (r *runner) newQuantiser(in kernels.Buffer, norm *kernels.Norm) *quantiser {
	return &quantiser{r.buffers[in], norm, signed(r.buffers[in].width, norm)}
}

// quantise writes a row of the buffer as row i of r.quantised. The norm's factor goes into the scales.
func (r *runner) quantise(w *worker, q *quantiser, row, i int) {
	x, blocks, factor := q.in.row(row), q.in.width/blockSize, float32(1)
	if q.norm != nil {
		factor = r.inverseRMS(x, q.norm.Eps)
	}
	rotated, scales := sized(&w.rotated, len(x)), sized(&w.scales, blocks)
	r.rotate(&rotated[0], &x[0], &q.factors[0], &scales[0], blocks, &activationLimits)
	r.pack(r.quantisedRow(i, blocks), &rotated[0], &scales[0], blocks, tileRows*int(unsafe.Sizeof(rowBlock{})), factor)
}

func (r *runner) quantisedRow(i, blocks int) *rowBlock {
	return &r.quantised[i/tileRows*tileRows*blocks+i%tileRows]
}

// span is a half-open range.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// multiplyPanels writes the product of some quantised rows and some panels to the top left of out. The rows start
// a tile, or are a single row.
func (r *runner) multiplyPanels(w *worker, out []float32, stride int, m *matrix, rows, panels span, epilogue kernels.Epilogue) {
	args := &w.productArgs
	args.blocks, args.outStride, args.epilogue = m.blocks, 4*stride, epilogue
	tiles, rest := rows.len()/tileRows, rows.len()%tileRows
	for i := range panels.len() {
		args.panel = &m.panel(panels.from + i)[0]
		start, size := uintptr(unsafe.Pointer(args.panel)), uintptr(m.panelBytes)
		args.ahead, args.aheadEnd = start+size, start+2*size
		if tiles > 0 {
			args.rows, args.out, args.tiles = r.quantisedRow(rows.from, m.blocks), &out[i*m.outputs], tiles
			r.product[tileRows-1](args)
		} else {
			args.ahead = start + streamAhead
		}
		if rest > 0 {
			args.rows, args.out, args.tiles = r.quantisedRow(rows.to-rest, m.blocks), &out[tiles*tileRows*stride+i*m.outputs], 1
			r.product[rest-1](args)
		}
	}
}

// streamAhead is how many bytes a lone tile prefetches ahead of itself.
const streamAhead = 2048

// rowsPerSweep keeps the rows that meet each panel within the second-level cache.
func rowsPerSweep(blocks int) int {
	return max(1, (256<<10)/(blocks*tileRows*int(unsafe.Sizeof(rowBlock{})))) * tileRows
}

func (r *runner) loadProject(op *kernels.Project) (func(), error) {
	parts := []kernels.Weights{op.W}
	if op.Epilogue == kernels.SwiGLU {
		parts = append(parts, op.Up)
	}
	m, err := r.loadMatrix(parts...)
	q, out := r.newQuantiser(op.In, op.Norm), r.buffers[op.Out]
	return func() {
		r.project(out, q, m, r.rows, op.Epilogue)
		if len(op.Adapters) > 0 {
			r.adapt(op)
		}
	}, err
}

func (r *runner) project(out buffer, q *quantiser, m *matrix, rows int, epilogue kernels.Epilogue) {
	if rows == 0 {
		return
	}
	r.pool.split(rows, 2, func(w *worker, from, to int) {
		for i := from; i < to; i++ {
			r.quantise(w, q, i, i)
		}
	})
	// Few rows are bound by memory, which wants long streams; many are bound by arithmetic, which wants
	// small tasks so that the threads end together.
	sweeps := divideUp(rows, rowsPerSweep(m.blocks))
	height := roundUp(divideUp(rows, sweeps), tileRows)
	groups := min(m.panels, len(r.pool.workers)*min(16, 1+rows/8))
	r.pool.each(divideUp(rows, height)*groups, func(w *worker, task int) {
		top, group := task/groups*height, task%groups
		panels := span{m.panels * group / groups, m.panels * (group + 1) / groups}
		r.multiplyPanels(w, out.values[top*out.stride+panels.from*m.outputs:], out.stride, m,
			span{top, min(rows, top+height)}, panels, epilogue)
	})
}
