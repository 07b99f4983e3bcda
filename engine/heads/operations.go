package heads

import (
	"math"

	"deg/kernels/dense"
)

// dots is x wᵀ.
func (t *Tape) dots(x, w *Value) *Value {
	y := t.zeros(x.Rows, w.Rows)
	dense.AddDots(y.Matrix, x.Matrix, w.Matrix)
	t.flow(x, func(dx dense.Matrix) { dense.AddProduct(dx, y.Slope, w.Matrix) })
	t.flow(w, func(dw dense.Matrix) { dense.AddTransposedProduct(dw, y.Slope, x.Matrix) })
	return y
}

// sum adds values of the first one's shape, and single rows to each of its rows.
func (t *Tape) sum(terms ...*Value) *Value {
	y := t.zeros(terms[0].Rows, terms[0].Cols)
	for _, x := range terms {
		for i := range y.Rows {
			dense.AddScaled(y.Row(i), x.Row(i%x.Rows), 1)
		}
		t.flow(x, func(dx dense.Matrix) {
			for i := range y.Rows {
				dense.AddScaled(dx.Row(i%x.Rows), y.Slope.Row(i), 1)
			}
		})
	}
	return y
}

func (t *Tape) scaled(x *Value, by float32) *Value {
	y := t.zeros(x.Rows, x.Cols)
	y.Add(x.Matrix, by)
	t.flow(x, func(dx dense.Matrix) { dx.Add(y.Slope, by) })
	return y
}

func (t *Tape) relu(x *Value) *Value {
	y := t.zeros(x.Rows, x.Cols)
	for i := range x.Rows {
		out := y.Row(i)
		for j, value := range x.Row(i) {
			out[j] = max(value, 0)
		}
	}
	t.flow(x, func(dx dense.Matrix) {
		for i := range x.Rows {
			slope, into := y.Slope.Row(i), dx.Row(i)
			for j, value := range x.Row(i) {
				if value > 0 {
					into[j] += slope[j]
				}
			}
		}
	})
	return y
}

// capped replaces one column by its log-sigmoid, which is never above 0.
func (t *Tape) capped(x *Value, column int) *Value {
	y := t.scaled(x, 1)
	for i := range x.Rows {
		value := float64(x.Row(i)[column])
		y.Row(i)[column] = float32(min(value, 0) - math.Log1p(math.Exp(-math.Abs(value))))
	}
	t.flow(y, func(dy dense.Matrix) {
		for i := range x.Rows {
			dy.Row(i)[column] *= dense.Sigmoid(-min(30, x.Row(i)[column]))
		}
	})
	return y
}

const normEps = 1e-6

// normed gives each so many columns of a row a root mean square of 1.
func (t *Tape) normed(x *Value, width int) *Value {
	y := t.zeros(x.Rows, x.Cols)
	for i := range x.Rows {
		addNormed(y.Row(i), x.Row(i), width, 1)
	}
	t.flow(x, func(dx dense.Matrix) {
		for i := range x.Rows {
			for at := 0; at < x.Cols; at += width {
				dense.AddUnnormed(dx.Row(i)[at:][:width], y.Slope.Row(i)[at:][:width], x.Row(i)[at:][:width], normEps)
			}
		}
	})
	return y
}

func addNormed(y, x []float32, width int, by float32) {
	for at := 0; at < len(y); at += width {
		dense.AddScaled(y[at:][:width], x[at:], by*dense.InverseRMS(x[at:][:width], normEps))
	}
}

// standardised is (x - mean) ⊙ scale, with dropout.
func (t *Tape) standardised(x *Value, mean, scale []float32) *Value {
	y, factors := Constant(dense.New(x.Rows, x.Cols)), dense.Matrix{Values: scale, Rows: x.Rows, Cols: x.Cols}
	if t != nil && t.Dropout > 0 {
		factors = dense.New(x.Rows, x.Cols)
		var bits uint64
		threshold := uint64(t.Dropout * 256)
		gains := [2]float32{256 / float32(256-threshold), 0}
		for i := range x.Rows {
			row := factors.Row(i)
			for j := range row {
				if bits >>= 8; j%8 == 0 {
					bits = t.Random.Uint64()
				}
				row[j] = scale[j] * gains[(bits&255-threshold)>>63]
			}
		}
	}
	for i := range x.Rows {
		copy(y.Row(i), x.Row(i))
		dense.AddScaled(y.Row(i), mean, -1)
		dense.Multiply(y.Row(i), y.Row(i), factors.Row(i), 1)
	}
	if x.varies() {
		y = t.Variable(y.Matrix)
	}
	t.flow(x, func(dx dense.Matrix) {
		term := make([]float32, x.Cols)
		for i := range x.Rows {
			dense.Multiply(term, y.Slope.Row(i), factors.Row(i), 1)
			dense.AddScaled(dx.Row(i), term, 1)
		}
	})
	return y
}

// shifted is a part of a join: row i takes the value's row i+by, or zeros if there is none.
type shifted struct {
	*Value
	by int
}

// joined puts values side by side.
func (t *Tape) joined(parts ...shifted) *Value {
	width := 0
	for _, part := range parts {
		width += part.Cols
	}
	y, at := t.zeros(parts[0].Rows, width), 0
	for _, x := range parts {
		from, to := min(x.Rows, max(0, -x.by)), max(0, min(x.Rows, x.Rows-x.by))
		if into := y.columns(at, at+x.Cols); from < to {
			into = into.Part(from, to)
			into.Copy(x.Slice(from+x.by, to+x.by))
			t.flow(x.Value, func(dx dense.Matrix) { dx.Slice(from+x.by, to+x.by).Add(into.Slope, 1) })
		}
		at += x.Cols
	}
	return y
}

func (t *Tape) beside(values ...*Value) *Value {
	parts := make([]shifted, len(values))
	for i, value := range values {
		parts[i].Value = value
	}
	return t.joined(parts...)
}

// Means gives a matrix of means of a row's entries, whose indexes pick names. The mean of none is 0.
func (t *Tape) Means(x *Value, rows, cols int, pick func(row, col int) []int) *Value {
	y := t.zeros(rows, cols)
	each := func(visit func(at, index int, share float32)) {
		for at := range y.Values {
			indexes := pick(at/cols, at%cols)
			for _, index := range indexes {
				visit(at, index, 1/float32(len(indexes)))
			}
		}
	}
	each(func(at, index int, share float32) { y.Values[at] += share * x.Values[index] })
	t.flow(x, func(dx dense.Matrix) {
		each(func(at, index int, share float32) { dx.Values[index] += share * y.Slope.Values[at] })
	})
	return y
}

// recalled runs from the last row to the first: y[i] = y[i+1] + sigmoid(gate[i]) ⊙ (x[i] - y[i+1]).
func (t *Tape) recalled(x, gate *Value) *Value {
	y, open := t.zeros(x.Rows+1, x.Cols), dense.New(x.Rows, x.Cols)
	for i := x.Rows - 1; i >= 0; i-- {
		for j, later := range y.Row(i + 1) {
			open.Row(i)[j] = dense.Sigmoid(gate.Row(i)[j])
			y.Row(i)[j] = later + open.Row(i)[j]*(x.Row(i)[j]-later)
		}
	}
	t.flow(x, func(dx dense.Matrix) {
		for i := range x.Rows {
			for j, share := range open.Row(i) {
				slope := y.Slope.Row(i)[j]
				dx.Row(i)[j] += slope * share
				gate.Slope.Row(i)[j] += slope * share * (1 - share) * (x.Row(i)[j] - y.Row(i + 1)[j])
				y.Slope.Row(i + 1)[j] += slope * (1 - share)
			}
		}
	})
	return y.Part(0, x.Rows)
}
