package reference

import (
	"deg/kernels"
	"deg/kernels/backward"
	"deg/kernels/dense"
)

// learner is a runner that also serves as the backward pass's host.
type learner struct {
	*runner
	tape *backward.Tape
}

// Learn implements kernels.Trainable.
func (d Device) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	loaded, err := d.Load(p, c)
	if err != nil {
		return nil, err
	}
	l := &learner{runner: loaded.(*runner)}
	l.tape, err = backward.New(p, l)
	return l, err
}

func (l *learner) Start(p *kernels.Pass) {
	if p.Learns() {
		l.tape.Record(p, func(op int) { l.steps[op](p) })
	} else {
		l.runner.Start(p)
	}
}

// Refresh has nothing to do, since the adapter is read where it lies.
func (l *learner) Refresh() error { return nil }

func (l *learner) Backward(p *kernels.Pass, g *kernels.Gradient) error { return l.tape.Backward(p, g) }

func (l *learner) Each(n int, task func(i int)) { l.each(n, task) }

func (l *learner) Buffer(b kernels.Buffer, rows int) dense.Matrix {
	return dense.Of(l.buffers[b].Values, l.buffers[b].Cols).Slice(0, rows)
}

func (l *learner) Multiplier(w *kernels.Dense) (backward.Multiplier, error) {
	return func(out, x dense.Matrix) {
		out.Clear()
		dense.AddDots(out, x, dense.Of(w.Values, w.Cols))
	}, nil
}

func (l *learner) Memory(op *kernels.Attention, slot int32, head int, key, value []float32) {
	copy(key, l.slots[op][slot].keys[head])
	copy(value, l.slots[op][slot].values[head])
}

func (l *learner) State(op *kernels.DeltaNet, state int32, head int, s, window dense.Matrix) {
	stored := l.states[op][head][state]
	s.Copy(dense.Of(stored.s, op.HeadSize))
	window.Clear()
	for i, in := range stored.window {
		for part, first := range op.Channels(head) {
			if in != nil {
				copy(window.Row(i)[part*op.HeadSize:], in[first:][:op.HeadSize])
			}
		}
	}
}
