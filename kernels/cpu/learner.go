package cpu

import (
	"sync"

	"github.com/x448/float16"

	"deg/kernels"
	"deg/kernels/backward"
	"deg/kernels/dense"
)

// learner is a runner that also serves as the backward pass's host.
type learner struct {
	*runner
	tape *backward.Tape
}

// Learn implements kernels.Trainable. Gradients go through the same int8 products as activations do.
func (d Device) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	loaded, err := d.Load(p, c)
	if err != nil {
		return nil, err
	}
	l := &learner{runner: loaded.(*runner)}
	if l.tape, err = backward.New(p, l); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *learner) Start(p *kernels.Pass) {
	if !p.Learns() {
		l.runner.Start(p)
		return
	}
	defer l.catchFault()
	l.begin(p)
	l.tape.Record(p, func(op int) { l.steps[op]() })
}

// Refresh has nothing to do, since the adapter is read where it lies.
func (l *learner) Refresh() error { return nil }

func (l *learner) Backward(p *kernels.Pass, g *kernels.Gradient) error { return l.tape.Backward(p, g) }

func (l *learner) Each(n int, task func(i int)) {
	l.pool.each(n, func(_ *worker, i int) { task(i) })
}

func (l *learner) Buffer(b kernels.Buffer, rows int) dense.Matrix { return l.buffers[b].matrix(rows) }

func (l *learner) Multiplier(w *kernels.Dense) (_ backward.Multiplier, err error) {
	defer catchShortage(&err)
	m, err := l.loadMatrix(w)
	q := &quantiser{factors: signed(w.Cols, nil)}
	return func(out, x dense.Matrix) {
		sized(&l.quantised, roundUp(x.Rows, tileRows)*m.blocks)
		q.in = buffer{x.Values, x.Cols, x.Stride}
		l.project(buffer{out.Values, out.Cols, out.Stride}, q, m, x.Rows, kernels.Store)
	}, err
}

var widen = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for half := range table {
		table[half] = float16.Frombits(uint16(half)).Float32()
	}
	return &table
})

func (l *learner) Memory(op *kernels.Attention, slot int32, head int, key, value []float32) {
	a, width, table := l.attentions[op], l.panelColumns(), widen()
	keys, values := a.head(head)[a.keyAt(int(slot)):], a.head(head)[a.valueAt(int(slot)):]
	for d := range key {
		key[d], value[d] = table[keys[d*width]], table[values[d&-width*kernels.Cell+d&(width-1)]]
	}
}

func (l *learner) State(op *kernels.DeltaNet, state int32, head int, s, window dense.Matrix) {
	stored, slab := l.deltaNets[op].state(state, head), 4*l.lanes
	for column := 0; column < deltaSize; column += slab {
		s.Columns(column, column+slab).Copy(dense.Of(stored.matrix[column*deltaSize:], slab))
	}
	for i := range stored.window {
		copy(window.Row(i), stored.window[i].channels[:])
	}
}
