package backward

import (
	"errors"
	"math"
	"slices"

	"deg/kernels"
	"deg/kernels/dense"
)

func (t *tape) readout(op *kernels.Readout, r *record, slopes []float32) error {
	p := t.pass
	states := dense.New(len(p.Reads), r.in.Cols) // the gradient of each read's normalised row
	totals, failures := make([]float32, len(p.Reads)), make([]error, len(p.Reads))
	t.host.Each(len(p.Reads), func(i int) {
		read, row := p.Reads[i], make([]float32, states.Cols)
		own := slopes[read.First:][:read.Count]
		if !slices.ContainsFunc(own, func(slope float32) bool { return slope != 0 }) {
			return
		}
		for _, slope := range own {
			totals[i] += slope
		}
		for j, slope := range own {
			if read.Kind == kernels.Among {
				slope -= totals[i] * float32(math.Exp(max(-40, float64(p.Scores[int(read.First)+j]))))
			}
			if failures[i] = op.Table.ReadRows(row, int(p.Listed[int(read.First)+j])); failures[i] != nil {
				return
			}
			dense.AddScaled(states.Row(i), row, slope)
		}
	})
	var whole []int
	for i, read := range p.Reads {
		if read.Kind == kernels.Likelihood {
			whole = append(whole, i)
		}
	}
	if len(whole) > 0 && r.forward == nil { // the table is large, and only generated fields need it
		failures = append(failures, t.load(r, op.Table, true))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for reads := range slices.Chunk(whole, 48) {
		expected := t.expectedRows(op, r, reads)
		for k, i := range reads {
			dense.AddScaled(states.Row(i), expected.Row(k), -totals[i])
		}
	}
	for i, read := range p.Reads {
		addUnnormed(t.slope(op.In).Row(int(read.Row)), states.Row(i), r.in.Row(int(read.Row)), &op.Norm)
	}
	return nil
}

// expectedRows gives the mean of the table's rows under each read's distribution.
func (t *tape) expectedRows(op *kernels.Readout, r *record, reads []int) dense.Matrix {
	rows, _ := op.Table.Shape()
	x, logits := t.normed.Resize(len(reads), r.in.Cols), t.back.Resize(len(reads), padded(rows))
	for k, i := range reads {
		normalise(x.Row(k), r.in.Row(int(t.pass.Reads[i].Row)), &op.Norm)
	}
	r.forward(logits, x)
	t.host.Each(len(reads), func(k int) {
		dense.Softmax(logits.Row(k)[:op.Vocabulary])
		clear(logits.Row(k)[op.Vocabulary:])
	})
	r.backward(x, logits)
	return x
}
