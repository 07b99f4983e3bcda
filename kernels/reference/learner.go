package reference

import (
	"deg/kernels"
	"deg/kernels/backward"
	"deg/kernels/dense"
)

// host is a runner as the backward pass needs it.
type host struct{ *runner }

// Learn implements kernels.Trainable.
func (d Device) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	loaded, err := d.Load(p, c)
	if err != nil {
		return nil, err
	}
	return backward.NewLearner(p, host{loaded.(*runner)})
}

func (h host) Stepwise(p *kernels.Pass, run func(step func(op int))) {
	run(func(op int) { h.steps[op](p) })
}

func (h host) Each(n int, task func(i int)) { h.each(n, task) }

func (h host) Buffer(b kernels.Buffer, rows int) dense.Matrix {
	return dense.Of(h.buffers[b].Values, h.buffers[b].Cols).Slice(0, rows)
}

func (h host) Multiplier(w *kernels.Dense) (backward.Multiplier, error) {
	return func(out, x dense.Matrix) {
		out.Clear()
		dense.AddDots(out, x, dense.Of(w.Values, w.Cols))
	}, nil
}

func (h host) Memory(op *kernels.Attention, slot int32, head int, key, value []float32) {
	copy(key, h.slots[op][slot].keys[head])
	copy(value, h.slots[op][slot].values[head])
}

func (h host) State(op *kernels.DeltaNet, state int32, head int, s, window dense.Matrix) {
	stored := h.states[op][head][state]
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
