package cpu

import (
	"sync"

	"github.com/x448/float16"

	"deg/kernels"
	"deg/kernels/backward"
	"deg/kernels/dense"
)

// host is a runner as the backward pass needs it.
type host struct{ *runner }

// Learn implements kernels.Trainable. Gradients go through the same int8 products as activations do.
func (d Device) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	loaded, err := d.Load(p, c)
	if err != nil {
		return nil, err
	}
	return backward.NewLearner(p, host{loaded.(*runner)})
}

func (h host) Stepwise(p *kernels.Pass, run func(step func(op int))) {
	defer h.catchFault()
	h.begin(p)
	run(func(op int) { h.steps[op]() })
}

func (h host) Each(n int, task func(i int)) {
	h.pool.each(n, func(_ *worker, i int) { task(i) })
}

func (h host) Buffer(b kernels.Buffer, rows int) dense.Matrix { return h.buffers[b].matrix(rows) }

func (h host) Multiplier(w *kernels.Dense) (_ backward.Multiplier, err error) {
	defer catchShortage(&err)
	m, err := h.loadMatrix(w)
	q := &quantiser{factors: signed(w.Cols, nil)}
	return func(out, x dense.Matrix) {
		sized(&h.quantised, roundUp(x.Rows, tileRows)*m.blocks)
		q.in = buffer{x.Values, x.Cols, x.Stride}
		h.project(buffer{out.Values, out.Cols, out.Stride}, q, m, x.Rows, kernels.Store)
	}, err
}

var widen = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for half := range table {
		table[half] = float16.Frombits(uint16(half)).Float32()
	}
	return &table
})

func (h host) Memory(op *kernels.Attention, slot int32, head int, key, value []float32) {
	a, width, table := h.attentions[op], h.panelColumns(), widen()
	keys, values := a.head(head)[a.keyAt(int(slot)):], a.head(head)[a.valueAt(int(slot)):]
	for d := range key {
		key[d], value[d] = table[keys[d*width]], table[values[d&-width*kernels.Cell+d&(width-1)]]
	}
}

func (h host) State(op *kernels.DeltaNet, state int32, head int, s, window dense.Matrix) {
	stored, slab := h.deltaNets[op].state(state, head), 4*h.lanes
	for column := 0; column < deltaSize; column += slab {
		s.Columns(column, column+slab).Copy(dense.Of(stored.matrix[column*deltaSize:], slab))
	}
	for i := range stored.window {
		copy(window.Row(i), stored.window[i].channels[:])
	}
}
