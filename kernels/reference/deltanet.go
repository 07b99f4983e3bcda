package reference

import (
	"slices"

	"deg/kernels"
)

// recurrence is one value head's state after a token.
type recurrence struct {
	s      []float32                       // [key][value]
	window [kernels.ConvTaps - 1][]float32 // the last rows of input, oldest first; nil before the root
}

func (r *runner) deltaNet(op *kernels.DeltaNet) step {
	traces := map[int32][]float32{}
	states := make([]map[int32]recurrence, op.ValueHeads)
	r.states[op] = states
	for h := range states {
		states[h] = map[int32]recurrence{}
	}
	return func(p *kernels.Pass) {
		inputs := make([][]float32, len(p.Tokens))
		for _, node := range p.Nodes {
			for t := int32(0); node.Live() && t < node.Len; t++ {
				inputs[node.Row+t] = slices.Clone(r.row(op.In, int(node.Row+t)))
				if node.Trace != kernels.None {
					traces[node.Trace+t] = inputs[node.Row+t]
				}
			}
		}
		r.each(op.ValueHeads, func(h int) {
			known := map[int32]recurrence{kernels.None: {s: make([]float32, op.HeadSize*op.HeadSize)}}
			var after func(n int32) recurrence
			after = func(n int32) recurrence {
				if state, ok := known[n]; ok {
					return state
				}
				node := p.Nodes[n]
				if !node.Live() && node.State != kernels.None {
					return states[h][node.State]
				}
				state := after(node.Parent)
				state.s = slices.Clone(state.s)
				for t := range node.Len {
					if node.Live() {
						copy(r.row(op.Out, int(node.Row+t))[h*op.HeadSize:], state.advance(inputs[node.Row+t], h, op))
					} else {
						state.advance(traces[node.Trace+t], h, op)
					}
				}
				if node.State != kernels.None {
					states[h][node.State] = state
				}
				known[n] = state
				return state
			}
			for n := range p.Nodes {
				if p.Nodes[n].Live() {
					after(int32(n))
				}
			}
		})
	}
}

// advance takes one token through value head h and returns the head's output.
func (r *recurrence) advance(in []float32, h int, op *kernels.DeltaNet) []float32 {
	size, keyHead := op.HeadSize, h/(op.ValueHeads/op.KeyHeads)
	zAt, bAt, aAt := op.Layout()
	q := r.convolve(in, keyHead*size, op)
	k := r.convolve(in, (op.KeyHeads+keyHead)*size, op)
	v := r.convolve(in, (2*op.KeyHeads+h)*size, op)
	r.window = [...][]float32{r.window[1], r.window[2], in}
	q = scaled(q, 1/sqrt(dot(q, q)+kernels.L2Eps)/sqrt(float32(size)))
	k = scaled(k, 1/sqrt(dot(k, k)+kernels.L2Eps))
	beta := sigmoid(in[bAt+h])
	decay := exp(-exp(op.ALog[h]) * softplus(in[aAt+h]+op.DtBias[h]))

	for i := range size {
		s := r.s[i*size:][:size]
		for j := range s {
			s[j] *= decay
			v[j] -= s[j] * k[i]
		}
	}
	u, out := scaled(v, beta), make([]float32, size)
	for i := range size {
		s := r.s[i*size:][:size]
		for j := range s {
			s[j] += k[i] * u[j]
			out[j] += s[j] * q[i]
		}
	}
	out = normed(out, &op.Norm)
	for j := range out {
		out[j] *= silu(in[zAt+h*size+j])
	}
	return out
}

func (r *recurrence) convolve(in []float32, first int, op *kernels.DeltaNet) []float32 {
	out := make([]float32, op.HeadSize)
	for i := range out {
		channel := first + i
		for tap, p := range [...][]float32{r.window[0], r.window[1], r.window[2], in} {
			if p != nil {
				out[i] += op.Conv[channel*kernels.ConvTaps+tap] * p[channel]
			}
		}
		out[i] = silu(out[i])
	}
	return out
}
