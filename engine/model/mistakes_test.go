package model_test

import (
	"slices"
	"testing"

	"deg/engine/model"
	"deg/engine/model/synthetic"
	"deg/kernels"
)

// each changes every operation of one type, given the projection that feeds it.
func each[T kernels.Op](change func(op T, feeder *kernels.Project)) func(*kernels.Program) {
	return func(p *kernels.Program) {
		for i, op := range p.Ops {
			if op, ok := op.(T); ok {
				feeder, _ := p.Ops[max(0, i-1)].(*kernels.Project)
				change(op, feeder)
			}
		}
	}
}

// reorder makes each row of a projection come from another.
func reorder(p *kernels.Project, source func(row int) int) {
	rows, cols := p.W.Shape()
	moved := &kernels.Dense{Cols: cols, Values: make([]float32, rows*cols)}
	for row := range rows {
		p.W = must(p.W, p.W.ReadRows(moved.Values[row*cols:][:cols], source(row)))
	}
	p.W = moved
}

func shift(scale []float32, by float32) {
	for i := range scale {
		scale[i] += by
	}
}

// TestParityCatchesMistakes shows that the synthetic checkpoints and their golden values are sharp enough to fail
// on the mistakes that other ports of Qwen3.5 have made.
func TestParityCatchesMistakes(t *testing.T) {
	type (
		attention = *kernels.Attention
		deltaNet  = *kernels.DeltaNet
		project   = *kernels.Project
	)
	mistakes := map[string]func(*kernels.Program){
		"w in place of 1 + w":     each(func(a attention, _ project) { shift(a.KeyNorm.Scale, -1) }),
		"1 + w on the gated norm": each(func(d deltaNet, _ project) { shift(d.Norm.Scale, 1) }),
		// Only the output norm's ε can tell a larger q.
		"q not divided by sqrt(128)": each(func(d deltaNet, _ project) { d.Norm.Eps /= 128 }),
		// Dividing the inputs of k is the same as multiplying its ε, but for the slight bend of silu.
		"ε added to the mean in the key norm": each(func(d deltaNet, _ project) {
			faint := d.Conv[d.KeyHeads*d.HeadSize*kernels.ConvTaps:][:d.HeadSize*kernels.ConvTaps]
			for i := range faint {
				faint[i] /= 11.3
			}
		}),
		"convolution taps reversed": each(func(d deltaNet, _ project) {
			for taps := range slices.Chunk(d.Conv, kernels.ConvTaps) {
				slices.Reverse(taps)
			}
		}),
		"q_proj split into two halves": each(func(a attention, feeder project) {
			reorder(feeder, func(row int) int {
				if head, half := row/a.QueryStride(), row/a.HeadSize%2; head < a.Heads {
					return (half*a.Heads+head)*a.HeadSize + row%a.HeadSize
				}
				return row
			})
		}),
		"all dimensions rotated": each(func(a attention, _ project) { a.Rotated = a.HeadSize }),
		"the default θ":          each(func(a attention, _ project) { a.Theta = 1e4 }),
		"a and b interleaved": each(func(d deltaNet, feeder project) {
			_, b, _ := d.Layout()
			reorder(feeder, func(row int) int {
				if i := row - b; i >= 0 {
					return b + i%d.ValueHeads*2 + i/d.ValueHeads
				}
				return row
			})
		}),
		"head never filled": each(func(r *kernels.Readout, _ project) {
			rows, cols := r.Table.Shape()
			r.Table = &kernels.Dense{Cols: cols, Values: make([]float32, rows*cols)}
		}),
		"padding rows counted": each(func(r *kernels.Readout, _ project) { r.Vocabulary, _ = r.Table.Shape() }),
	}
	for _, m := range []synthetic.Model{synthetic.TinyQwen35, synthetic.TinyQwen35EqualHeads} {
		checkpoint, g := open(t, written(t, m)), savedGolden(m.Name)
		g.Tokens, g.Reads = g.Tokens[:32], g.Reads[:6] // the start alone is enough, and quick
		for name, mistake := range mistakes {
			program := must(model.Build(checkpoint, m.Tokens))
			mistake(program)
			if distance := g.distance(program, false); distance <= 5*tolerance {
				t.Errorf("%s on %s moves log-probabilities by only %.1e", name, m.Name, distance)
			}
		}
	}
}
