package backward

import (
	"math"
	"slices"

	"deg/kernels"
	"deg/kernels/dense"
)

const window = kernels.ConvTaps - 1

// recurring is one value head of one family. It walks the nodes depth first, running each forward again.
type recurring struct {
	*tape
	op       *kernels.DeltaNet
	head     int
	in       dense.Matrix
	children map[int32][]int32
	taps     dense.Matrix // [tap][q | k | v]

	// These follow the current path's live tokens. inputs and rows start a window earlier.
	inputs, states dense.Matrix
	rows           []int
}

// deltaToken is what a token's forward step leaves for its backward one.
type deltaToken struct {
	convolved, slope []float32 // [q | k | v] after silu, and silu's slope
	q, k             []float32
	miss, update     []float32 // v - Sᵀk, and β times that
	out              []float32 // Sᵀq
	beta, decay      float32
}

func (t *tape) deltaNet(op *kernels.DeltaNet, in dense.Matrix) {
	size, group := op.HeadSize, op.ValueHeads/op.KeyHeads
	// The value heads of one key head add to the same columns, so they share a task.
	t.host.Each(len(t.families)*op.KeyHeads, func(task int) {
		family, children, depth := t.families[task/op.KeyHeads], map[int32][]int32{}, 0
		first := t.pass.Nodes[family[0]]
		for _, n := range family {
			node := t.pass.Nodes[n]
			children[node.Parent], depth = append(children[node.Parent], n), max(depth, int(node.Position+node.Len-first.Position))
		}
		scratch := t.scratch.Get().(*[12]dense.Matrix)
		defer t.scratch.Put(scratch)
		for member := range group {
			r := &recurring{
				tape: t, op: op, head: task%op.KeyHeads*group + member, in: in, children: children, taps: scratch[0].Resize(kernels.ConvTaps, 3*size),
				inputs: scratch[1].Zeros(window+depth, 3*size), states: scratch[2].Resize(depth, size*size), rows: slices.Repeat([]int{kernels.None}, window+depth),
			}
			for part, channel := range op.Channels(r.head) {
				for i, weight := range op.Conv[channel*kernels.ConvTaps:][:size*kernels.ConvTaps] {
					r.taps.Row(i % kernels.ConvTaps)[part*size+i/kernels.ConvTaps] = weight
				}
			}
			s := scratch[3].Zeros(size, size)
			if first.Parent != kernels.None {
				t.host.State(op, t.pass.Nodes[first.Parent].State, r.head, s, r.inputs.Slice(0, window))
			}
			for _, n := range children[first.Parent] {
				r.walk(n, 0, s)
			}
		}
	})
}

// walk takes a subtree forward from the state s and then backward, and gives the gradient of s.
func (r *recurring) walk(n int32, depth int, from dense.Matrix) dense.Matrix {
	node, size := &r.pass.Nodes[n], r.op.HeadSize
	s, tokens := dense.New(size, size), make([]deltaToken, node.Len)
	s.Copy(from)
	for i := range tokens {
		tokens[i] = r.forward(int(node.Row)+i, depth+i, s)
	}
	ds := dense.New(size, size)
	for _, child := range r.children[n] {
		ds.Add(r.walk(child, depth+len(tokens), s), 1)
	}
	for i := range slices.Backward(tokens) {
		r.backward(&tokens[i], depth+i, ds)
	}
	return ds
}

func vector(x []float32) dense.Matrix { return dense.Of(x, len(x)) }

// lengthEps is kernels.L2Eps as the epsilon of a root mean square.
func lengthEps(size int) float32 { return kernels.L2Eps / float32(size) }

func (r *recurring) forward(row, depth int, s dense.Matrix) (t deltaToken) {
	op, size, in := r.op, r.op.HeadSize, r.in.Row(row)
	r.rows[window+depth] = row
	for part, channel := range op.Channels(r.head) {
		copy(r.inputs.Row(window + depth)[part*size:], in[channel:][:size])
	}
	memory := make([]float32, 14*size)
	take := func(n int) (part []float32) {
		part, memory = memory[:n:n], memory[n:]
		return part
	}
	t.convolved, t.slope, t.q, t.k, t.miss, t.update, t.out = take(3*size), take(3*size), take(size), take(size), take(size), take(size), take(size)
	term := take(3 * size)
	for tap := range kernels.ConvTaps {
		dense.Multiply(term, r.taps.Row(tap), r.inputs.Row(depth+tap), 1)
		dense.AddScaled(t.slope, term, 1)
	}
	for i := range term {
		term[i] = 1
	}
	dense.SwiGLU(t.convolved, t.slope, term)
	q, k, v := t.convolved[:size], t.convolved[size:2*size], t.convolved[2*size:]
	dense.Scale(t.q, q, dense.InverseRMS(q, lengthEps(size))/float32(size))
	dense.Scale(t.k, k, dense.InverseRMS(k, lengthEps(size))/float32(math.Sqrt(float64(size))))

	_, bAt, aAt := op.Layout()
	a := float64(in[aAt+r.head] + op.DtBias[r.head])
	t.beta = dense.Sigmoid(in[bAt+r.head])
	t.decay = float32(math.Exp(max(-40, -math.Exp(float64(op.ALog[r.head]))*(max(a, 0)+math.Log1p(math.Exp(-math.Abs(a)))))))
	dense.Scale(s.Values, s.Values, t.decay)
	copy(r.states.Row(depth), s.Values)
	dense.AddProduct(vector(t.miss), vector(t.k), s)
	dense.Scale(t.miss, t.miss, -1)
	dense.AddScaled(t.miss, v, 1)
	dense.Scale(t.update, t.miss, t.beta)
	dense.AddTransposedProduct(s, vector(t.k), vector(t.update))
	dense.AddProduct(vector(t.out), vector(t.q), s)
	return t
}

// backward turns ds from the gradient of the state after a token into that of the state before it.
func (r *recurring) backward(t *deltaToken, depth int, ds dense.Matrix) {
	op, size, row := r.op, r.op.HeadSize, r.rows[window+depth]
	zAt, bAt, aAt := op.Layout()
	in, dIn, dy := r.in.Row(row), r.slope(op.In).Row(row), r.slope(op.Out).Row(row)[r.head*size:][:size]
	work := dense.New(12, size)
	normed, gate, dOut, dq, dk, du := work.Row(0), work.Row(1), work.Row(2), work.Row(3), work.Row(4), work.Row(5)
	dConvolved, term := work.Values[6*size:9*size], work.Values[9*size:]

	normalise(normed, t.out, &op.Norm)
	copy(gate, in[zAt+r.head*size:])
	dense.SwiGLU(term[:size], gate, normed)
	dense.Multiply(dIn[zAt+r.head*size:][:size], gate, dy, 1)
	dense.Multiply(normed, normed, dy, 1)
	addUnnormed(dOut, normed, t.out, &op.Norm)

	decayed := dense.Of(r.states.Row(depth), size)
	dense.AddTransposedProduct(ds, vector(t.q), vector(dOut))
	dense.AddDots(vector(dq), vector(dOut), decayed)
	dense.AddScaled(dq, t.k, dense.Dot(t.update, dOut))
	dense.AddProduct(vector(du), vector(t.k), ds)
	dense.AddDots(vector(dk), vector(t.update), ds)
	dIn[bAt+r.head] = dense.Dot(du, t.miss) * t.beta * (1 - t.beta)
	dense.Scale(dConvolved[2*size:], du, t.beta)
	dense.Scale(du, du, -t.beta)
	dense.AddDots(vector(dk), vector(du), decayed)
	dense.AddTransposedProduct(ds, vector(t.k), vector(du))
	dIn[aAt+r.head] = -dense.Dot(ds.Values, decayed.Values) * float32(math.Exp(float64(op.ALog[r.head]))) * dense.Sigmoid(in[aAt+r.head]+op.DtBias[r.head])
	dense.Scale(ds.Values, ds.Values, t.decay)

	dense.Scale(dq, dq, 1/float32(size))
	dense.Scale(dk, dk, float32(1/math.Sqrt(float64(size))))
	dense.AddUnnormed(dConvolved[:size], dq, t.convolved[:size], lengthEps(size))
	dense.AddUnnormed(dConvolved[size:2*size], dk, t.convolved[size:2*size], lengthEps(size))
	dense.Multiply(dConvolved, dConvolved, t.slope, 1)
	for tap, earlier := range r.rows[depth:][:kernels.ConvTaps] {
		if earlier != kernels.None {
			dense.Multiply(term, dConvolved, r.taps.Row(tap), 1)
			for part, channel := range op.Channels(r.head) {
				dense.AddScaled(r.slope(op.In).Row(earlier)[channel:][:size], term[part*size:], 1)
			}
		}
	}
}
