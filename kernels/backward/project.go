package backward

import (
	"deg/kernels"
	"deg/kernels/dense"
)

// input gives an operation's input after its norm.
func (t *tape) input(r *record, norm *kernels.Norm) dense.Matrix {
	if norm == nil {
		return r.in
	}
	x := t.normed.Resize(t.rows, r.in.Cols)
	t.eachRows(func(from, to int) {
		for i := from; i < to; i++ {
			normalise(x.Row(i), r.in.Row(i), norm)
		}
	})
	return x
}

// swiGLU stands in for the device's fused operation, which keeps neither factor.
func (t *tape) swiGLU(op *kernels.Project, r *record) {
	out := t.host.Buffer(op.Out, t.rows)
	// The spare cache line keeps a tile's rows out of each other's cache sets.
	r.gates = r.gates.Resize(t.rows, padded(2*out.Cols)+16).Columns(0, padded(2*out.Cols))
	r.forward(r.gates, t.input(r, op.Norm))
	t.eachRows(func(from, to int) {
		for i := from; i < to; i++ {
			dense.SwiGLU(out.Row(i), r.gates.Row(i), r.gates.Row(i)[out.Cols:])
		}
	})
}

func (t *tape) project(op *kernels.Project, r *record, gradient *kernels.LowRank) {
	dy, wide := t.slope(op.Out), t.slopes[op.Out]
	if op.Epilogue == kernels.SwiGLU {
		wide = r.gates
		t.eachRows(func(from, to int) {
			for i := from; i < to; i++ {
				gate, up := wide.Row(i)[:dy.Cols], wide.Row(i)[dy.Cols:2*dy.Cols]
				dense.Multiply(gate, gate, dy.Row(i), 1)
				dense.Multiply(up, up, dy.Row(i), 1)
			}
		})
	}
	dx := t.back.Resize(t.rows, r.in.Cols+16).Columns(0, r.in.Cols)
	r.backward(dx, wide)
	if term := op.Term(1); term != nil {
		t.adapter(term, gradient, t.input(r, op.Norm), dx, dy)
	}
	t.eachRows(func(from, to int) {
		if op.Epilogue != kernels.Residual {
			dy.Slice(from, to).Clear()
		}
		for i := from; i < to; i++ {
			addUnnormed(t.slope(op.In).Row(i), dx.Row(i), r.in.Row(i), op.Norm)
		}
	})
}

// adapter adds the term's share to dx, and its own gradient.
func (t *tape) adapter(term, gradient *kernels.LowRank, x, dx, dy dense.Matrix) {
	down, up := dense.Of(term.Down, x.Cols), dense.Of(term.Up, dy.Cols)
	inner, slope := t.inner.Zeros(t.rows, kernels.Rank), t.innerSlope.Zeros(t.rows, kernels.Rank)
	t.eachRows(func(from, to int) {
		dense.AddDots(inner.Slice(from, to), x.Slice(from, to), down)
		dense.AddDots(slope.Slice(from, to), dy.Slice(from, to), up)
		dense.AddProduct(dx.Slice(from, to), slope.Slice(from, to), down)
	})
	const width, height = 192, 16 // of the piece that stays in the cache while each tile of the rank reads it
	downTasks := (x.Cols + width - 1) / width
	t.host.Each(downTasks+(dy.Cols+width-1)/width, func(task int) {
		sums, left, right := dense.Of(gradient.Down, x.Cols), slope, x
		if task >= downTasks {
			sums, left, right, task = dense.Of(gradient.Up, dy.Cols), inner, dy, task-downTasks
		}
		first, end := task*width, min(right.Cols, (task+1)*width)
		for from := 0; from < t.rows; from += height {
			to := min(t.rows, from+height)
			dense.AddTransposedProduct(sums.Columns(first, end), left.Slice(from, to), right.Slice(from, to).Columns(first, end))
		}
	})
}
