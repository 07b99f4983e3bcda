package cpu

import (
	"fmt"
	"math"

	"deg/kernels"
)

// headInput is what one value head reads of a token, before the convolution. A trace holds one for each head.
type headInput struct {
	channels [3 * deltaSize]float32
	b, a     float32
	_        [14]float32
}

const (
	windowSize  = kernels.ConvTaps - 1
	inputFloats = 3*deltaSize + 16
)

// headState is one value head after a token. The matrix is cut into slabs of columns, which are independent and
// small enough to stay in the first-level cache for a whole node.
type headState struct {
	matrix [deltaSize * deltaSize]float32
	window [windowSize]headInput
}

// recurrentStore keeps states and traces as [state or trace][head], with heads counted through all layers.
type recurrentStore struct {
	heads  int
	states []headState
	traces []headInput
	zero   *headState

	// The nodes that the current pass computes or replays, as a forest. Its roots start from a stored state.
	roots    []int32
	children [][]int32
}

func (s *recurrentStore) allocate(r *runner) {
	if s.heads > 0 {
		s.zero = &allocate[headState](&r.memory, 1)[0]
		s.states = allocate[headState](&r.memory, r.capacity.States*s.heads)
		s.traces = allocate[headInput](&r.memory, r.capacity.Traces*s.heads)
	}
}

func (s *recurrentStore) prepare(p *kernels.Pass) {
	if s.heads == 0 {
		return
	}
	s.roots = s.roots[:0]
	children := sized(&s.children, len(p.Nodes))
	for n := range children {
		children[n] = children[n][:0]
	}
	for n := int32(len(p.Nodes)) - 1; n >= 0; n-- {
		if !p.Nodes[n].Live() && len(children[n]) == 0 {
			continue
		}
		if parent := p.Nodes[n].Parent; parent == kernels.None || !p.Nodes[parent].Live() && p.Nodes[parent].State != kernels.None {
			s.roots = append(s.roots, n)
		} else {
			children[parent] = append(children[parent], n)
		}
	}
}

// deltaNet is one layer. It is recurrent throughout, and walks the forest depth first so that siblings share their
// parent's state without copying it.
type deltaNet struct {
	*runner
	op        *kernels.DeltaNet
	in, out   buffer
	firstHead int
	taps      [][kernels.ConvTaps]headInput
	rates     []float64
	ones      []float32
}

func (r *runner) loadDeltaNet(op *kernels.DeltaNet) (func(), error) {
	if op.HeadSize != deltaSize {
		return nil, fmt.Errorf("the CPU kernels need DeltaNet heads of %d, and this model has %d", deltaSize, op.HeadSize)
	}
	d := &deltaNet{
		runner: r, op: op, in: r.buffers[op.In], out: r.buffers[op.Out], firstHead: r.recurrent.heads,
		taps: allocate[[kernels.ConvTaps]headInput](&r.memory, op.ValueHeads), ones: filled(deltaSize, 1),
	}
	r.recurrent.heads += op.ValueHeads
	for h := range op.ValueHeads {
		d.rates = append(d.rates, math.Exp(float64(op.ALog[h])))
		for part, first := range d.op.Channels(h) {
			for i := range deltaSize * kernels.ConvTaps {
				d.taps[h][i%kernels.ConvTaps].channels[part*deltaSize+i/kernels.ConvTaps] = op.Conv[first*kernels.ConvTaps+i]
			}
		}
	}
	r.deltaNets[op] = d
	return d.run, nil
}

func (d *deltaNet) run() {
	roots := d.recurrent.roots
	d.pool.each(d.op.ValueHeads*len(roots), func(w *worker, task int) {
		h, root := task/len(roots), roots[task%len(roots)]
		from := d.recurrent.zero
		if parent := d.pass.Nodes[root].Parent; parent != kernels.None {
			from = d.state(d.pass.Nodes[parent].State, h)
		}
		d.walk(w, root, h, from, 0)
	})
}

func (d *deltaNet) state(index int32, h int) *headState {
	return &d.recurrent.states[int(index)*d.recurrent.heads+d.firstHead+h]
}

func (d *deltaNet) trace(index int32, h int) *headInput {
	return &d.recurrent.traces[int(index)*d.recurrent.heads+d.firstHead+h]
}

// walk takes head h through a subtree. It may overwrite the worker's states from depth on, from among them.
func (d *deltaNet) walk(w *worker, n int32, h int, from *headState, depth int) {
	for {
		node, children := &d.pass.Nodes[n], d.recurrent.children[n]
		if depth == len(w.states) {
			w.states = append(w.states, new(headState))
		}
		to := w.states[depth]
		if node.State != kernels.None {
			to = d.state(node.State, h)
		}
		d.advance(w, node, h, from, to, len(children) > 0 || node.State != kernels.None)
		if len(children) == 0 {
			return
		}
		for _, child := range children[1:] {
			d.walk(w, child, h, to, depth+1)
		}
		n, from = children[0], to
	}
}

// advance takes head h through one node. Unless continued, to is left undefined.
func (d *deltaNet) advance(w *worker, node *kernels.Node, h int, from, to *headState, continued bool) {
	count := int(node.Len)
	inputs := cast[headInput](sized(&w.floats, (windowSize+count)*inputFloats))
	copy(inputs, from.window[:])
	tokens := sized(&w.tokens, count)
	for t := range tokens {
		d.gather(&inputs[windowSize+t], node, int32(t), h)
		d.prepare(&tokens[t], inputs[t:], h)
	}
	copy(to.window[:], inputs[count:])

	args := &w.deltaArgs
	args.tokens, args.count, args.updates = &tokens[0], count, count-1
	if continued {
		args.updates = count
	}
	for column := 0; column < deltaSize; column += 4 * d.lanes {
		args.from, args.to, args.column = &from.matrix[column*deltaSize], &to.matrix[column*deltaSize], column
		d.deltaRule(args)
	}

	zAt, _, _ := d.op.Layout()
	for t := 0; node.Live() && t < count; t++ {
		o, z := tokens[t].v[:], &d.in.row(int(node.Row) + t)[zAt+h*deltaSize]
		d.multiply(&o[0], &o[0], &d.op.Norm.Scale[0], deltaSize, d.inverseRMS(o, d.op.Norm.Eps))
		d.multiply(&o[0], &o[0], z, deltaSize, 1)
		d.gate(&d.out.row(int(node.Row) + t)[h*deltaSize], &o[0], z, deltaSize, 1)
	}
}

func (d *deltaNet) gather(input *headInput, node *kernels.Node, t int32, h int) {
	if !node.Live() {
		*input = *d.trace(node.Trace+t, h)
		return
	}
	row := d.in.row(int(node.Row + t))
	for part, first := range d.op.Channels(h) {
		copy(input.channels[part*deltaSize:], row[first:][:deltaSize])
	}
	_, bAt, aAt := d.op.Layout()
	input.b, input.a = row[bAt+h], row[aAt+h]
	if node.Trace != kernels.None {
		*d.trace(node.Trace+t, h) = *input
	}
}

// prepare makes a token from its input, which is the last of the window.
func (d *deltaNet) prepare(token *deltaToken, window []headInput, h int) {
	q, k := &token.q[0], &token.k[0]
	d.convolve(q, &window[0].channels[0], &d.taps[h][0].channels[0], 3*deltaSize, inputFloats)
	d.multiply(q, q, &d.ones[0], deltaSize, inverseRoot((d.dot(q, q, deltaSize)+kernels.L2Eps)*deltaSize))
	d.multiply(k, k, &d.ones[0], deltaSize, inverseRoot(d.dot(k, k, deltaSize)+kernels.L2Eps))
	token.overlap = d.dot(q, k, deltaSize)
	b, a := float64(window[windowSize].b), float64(window[windowSize].a+d.op.DtBias[h])
	token.beta = float32(1 / (1 + math.Exp(-b)))
	// A decay below e⁻⁴⁰ changes no sum, and would make denormal numbers, which are slow.
	token.decay = float32(math.Exp(max(-40, -d.rates[h]*(max(a, 0)+math.Log1p(math.Exp(-math.Abs(a)))))))
}
