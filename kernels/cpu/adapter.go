package cpu

import (
	"deg/kernels"
	"deg/kernels/dense"
)

// adapt adds the low-rank terms to a product, in float32, a tile of rows with one adapter at a time.
func (r *runner) adapt(op *kernels.Project) {
	r.adapted = r.adapted[:0]
	for from, to := 0, 0; from < r.rows; from = to {
		for to < min(r.rows, from+tileRows) && r.adapters[to] == r.adapters[from] {
			to++
		}
		if op.Term(r.adapters[from]) != nil {
			r.adapted = append(r.adapted, span{from, to})
		}
	}
	if len(r.adapted) == 0 {
		return
	}
	r.pool.each(len(r.adapted), func(w *worker, task int) {
		rows := r.adapted[task]
		term := op.Term(r.adapters[rows.from])
		x, out := r.buffers[op.In].matrix(r.rows).Slice(rows.from, rows.to), r.buffers[op.Out].matrix(r.rows).Slice(rows.from, rows.to)
		if op.Norm != nil {
			normed := dense.Of(sized(&w.floats, x.Rows*x.Cols), x.Cols)
			for i := range x.Rows {
				dense.Multiply(normed.Row(i), x.Row(i), op.Norm.Scale, r.inverseRMS(x.Row(i), op.Norm.Eps))
			}
			x = normed
		}
		inner := dense.Of(sized(&w.scales, x.Rows*kernels.Rank), kernels.Rank)
		inner.Clear()
		dense.AddDots(inner, x, dense.Of(term.Down, x.Cols))
		dense.AddProduct(out, inner, dense.Of(term.Up, out.Cols))
	})
}
