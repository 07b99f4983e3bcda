package reference

import (
	"math"
	"slices"

	"deg/kernels"
)

// memory is one token's keys and values, by head.
type memory struct{ keys, values [][]float32 }

func (r *runner) attention(op *kernels.Attention) step {
	slots := map[int32]memory{}
	r.slots[op] = slots
	keysAt, valuesAt, _ := op.Layout()
	size := op.HeadSize
	return func(p *kernels.Pass) {
		paths := make([][]memory, len(p.Tokens))
		for n, node := range p.Nodes {
			if !node.Live() {
				continue
			}
			for t := range node.Len {
				in, m := r.row(op.In, int(node.Row+t)), memory{}
				for h := range op.KVHeads {
					m.keys = append(m.keys, rotated(normed(in[keysAt+h*size:][:size], op.KeyNorm), int(node.Position+t), op))
					m.values = append(m.values, slices.Clone(in[valuesAt+h*size:][:size]))
				}
				slots[node.Slot+t] = m
			}
			path := make([]memory, node.Position+node.Len)
			for a := int32(n); a != kernels.None; a = p.Nodes[a].Parent {
				for t := range p.Nodes[a].Len {
					path[p.Nodes[a].Position+t] = slots[p.Nodes[a].Slot+t]
				}
			}
			for t := range node.Len {
				paths[node.Row+t] = path[:node.Position+t+1]
			}
		}
		r.each(len(paths)*op.Heads, func(task int) {
			i, h := task/op.Heads, task%op.Heads
			attend(r.row(op.Out, i)[h*size:][:size], r.row(op.In, i)[h*op.QueryStride():], paths[i], h, op)
		})
	}
}

func attend(out, in []float32, path []memory, head int, op *kernels.Attention) {
	kv := head / (op.Heads / op.KVHeads)
	query := rotated(normed(in[:op.HeadSize], op.QueryNorm), len(path)-1, op)
	scores := make([]float32, len(path))
	for j, m := range path {
		scores[j] = dot(query, m.keys[kv]) / sqrt(float32(op.HeadSize))
	}
	total := logSumExp(scores)
	clear(out)
	for j, m := range path {
		weight := exp(scores[j] - total)
		for d, v := range m.values[kv] {
			out[d] += weight * v
		}
	}
	if op.Gated {
		for d := range out {
			out[d] *= sigmoid(in[op.HeadSize+d])
		}
	}
}

func rotated(x []float32, position int, op *kernels.Attention) []float32 {
	half := op.Rotated / 2
	for i := range half {
		sin, cos := math.Sincos(float64(position) * math.Pow(op.Theta, -float64(i)/float64(half)))
		a, b := float64(x[i]), float64(x[i+half])
		x[i], x[i+half] = float32(a*cos-b*sin), float32(b*cos+a*sin)
	}
	return x
}
