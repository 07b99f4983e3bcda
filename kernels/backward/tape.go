package backward

import (
	"errors"
	"slices"
	"sync"

	"deg/kernels"
	"deg/kernels/dense"
)

// tape keeps a pass's activations from the first adapted operation on.
type tape struct {
	program *kernels.Program
	host    Host
	first   int
	ops     []record // follows the program's

	pass     *kernels.Pass
	rows     int
	families [][]int32 // the live nodes that grow from one resident node, parents first
	angles   map[rotation]dense.Matrix

	slopes []dense.Matrix // by buffer; padded with zeros to a multiple of 64
	// Scratch memory of the whole pass, and of a thread.
	normed, back, inner, innerSlope dense.Matrix
	scratch                         sync.Pool
}

// record is what one operation keeps.
type record struct {
	in dense.Matrix
	// gates holds a SwiGLU's [gate | up], and then the output's slopes with respect to them.
	gates             dense.Matrix
	forward, backward Multiplier
}

// newTape loads the transposed weights.
func newTape(p *kernels.Program, host Host) (*tape, error) {
	t := &tape{program: p, host: host, ops: make([]record, len(p.Ops)), slopes: make([]dense.Matrix, len(p.Widths))}
	t.scratch.New = func() any { return new([12]dense.Matrix) }
	t.first = slices.IndexFunc(p.Ops, func(op kernels.Op) bool {
		project, ok := op.(*kernels.Project)
		return ok && project.Term(1) != nil
	})
	if t.first < 0 {
		return nil, errors.New("the program has no adapter to train")
	}
	for i := t.first; i < len(p.Ops); i++ {
		if op, ok := p.Ops[i].(*kernels.Project); ok {
			w := op.W
			if op.Epilogue == kernels.SwiGLU {
				w = kernels.Stack(op.W, op.Up)
			}
			if err := t.load(&t.ops[i], w, op.Epilogue == kernels.SwiGLU); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func padded(n int) int { return (n + 63) &^ 63 }

func (t *tape) load(r *record, w kernels.Weights, forward bool) (err error) {
	rows, cols := w.Shape()
	plain := &kernels.Dense{Cols: cols, Values: make([]float32, padded(rows)*cols)}
	if err := w.ReadRows(plain.Values[:rows*cols], 0); err != nil {
		return err
	}
	turned := &kernels.Dense{Cols: padded(rows), Values: make([]float32, len(plain.Values))}
	t.host.Each(padded(rows)/16, func(task int) {
		for j := range cols {
			for i := 16 * task; i < 16*task+16; i++ {
				turned.Values[j*turned.Cols+i] = plain.Values[i*cols+j]
			}
		}
	})
	if r.backward, err = t.host.Multiplier(turned); err == nil && forward {
		r.forward, err = t.host.Multiplier(plain)
	}
	return err
}

// eachRows spreads the pass's rows over the threads, a few at a time.
func (t *tape) eachRows(task func(from, to int)) {
	const height = 12
	t.host.Each((t.rows+height-1)/height, func(i int) { task(i*height, min(t.rows, (i+1)*height)) })
}

// run records a pass, with step to run an operation on the device.
func (t *tape) run(p *kernels.Pass, step func(op int)) {
	t.pass, t.rows = p, len(p.Tokens)
	for i, op := range t.program.Ops {
		if i < t.first {
			step(i)
			continue
		}
		switch op := op.(type) {
		case *kernels.Project:
			if t.keep(i, op.In); op.Epilogue == kernels.SwiGLU {
				t.swiGLU(op, &t.ops[i])
				continue
			}
		case *kernels.Attention:
			t.keep(i, op.In)
		case *kernels.DeltaNet:
			t.keep(i, op.In)
		case *kernels.Readout:
			t.keep(i, op.In)
		}
		step(i)
	}
}

func (t *tape) keep(op int, b kernels.Buffer) {
	in := t.host.Buffer(b, t.rows)
	kept := t.ops[op].in.Resize(in.Rows, in.Cols)
	t.eachRows(func(from, to int) { kept.Slice(from, to).Copy(in.Slice(from, to)) })
}

// backward takes the gradient back through the recorded pass, which it uses up.
func (t *tape) backward(g *kernels.Gradient) error {
	p := t.pass
	t.findFamilies()
	t.angles = map[rotation]dense.Matrix{}
	defer func() { t.pass = nil }()
	for b, width := range t.program.Widths {
		t.slopes[b].Zeros(t.rows, padded(width))
	}
	features := t.program.FeatureWidth()
	for i := len(t.ops) - 1; i >= t.first; i-- {
		switch op := t.program.Ops[i].(type) {
		case *kernels.Readout:
			if err := t.readout(op, &t.ops[i], g.Scores); err != nil {
				return err
			}
		case *kernels.Tap:
			for k, row := range p.Tapped {
				dense.AddScaled(t.slope(op.In).Row(int(row)), g.Features[k*features+op.At:], 1)
			}
		case *kernels.Project:
			t.project(op, &t.ops[i], g.Adapter[i])
		case *kernels.Attention:
			t.attention(op, t.ops[i].in)
			t.slopes[op.Out].Clear()
		case *kernels.DeltaNet:
			t.deltaNet(op, t.ops[i].in)
			t.slopes[op.Out].Clear()
		}
	}
	return nil
}

func (t *tape) slope(b kernels.Buffer) dense.Matrix {
	return t.slopes[b].Columns(0, t.program.Widths[b])
}

func (t *tape) findFamilies() {
	t.families = nil
	family := map[int32]int{} // of each live node, and of the resident nodes that have one
	for n, node := range t.pass.Nodes {
		if !node.Live() {
			continue
		}
		if _, known := family[node.Parent]; !known {
			family[node.Parent], t.families = len(t.families), append(t.families, nil)
		}
		i := family[node.Parent]
		family[int32(n)], t.families[i] = i, append(t.families[i], int32(n))
	}
}

// normalise sets out to a norm of x.
func normalise(out, x []float32, norm *kernels.Norm) {
	if norm == nil {
		copy(out, x)
	} else {
		dense.Multiply(out, x, norm.Scale, dense.InverseRMS(x, norm.Eps))
	}
}

// addUnnormed adds to dx the gradient of x, given that of its norm, which it spoils.
func addUnnormed(dx, dy, x []float32, norm *kernels.Norm) {
	if norm == nil {
		dense.AddScaled(dx, dy, 1)
		return
	}
	dense.Multiply(dy, dy, norm.Scale, 1)
	dense.AddUnnormed(dx, dy, x, norm.Eps)
}
