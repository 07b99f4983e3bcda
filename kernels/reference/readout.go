package reference

import (
	"math"

	"deg/kernels"
)

func (r *runner) readout(op *kernels.Readout) (step, error) {
	table, err := r.matrix(op.Table)
	vocabulary := &kernels.Dense{Cols: table.Cols, Values: table.Values[:op.Vocabulary*table.Cols]}
	return func(p *kernels.Pass) {
		var whole []int
		var x [][]float32
		for i, read := range p.Reads {
			state := normed(r.row(op.In, int(read.Row)), &op.Norm)
			if read.Kind != kernels.Among {
				whole, x = append(whole, i), append(x, state)
				continue
			}
			scores := p.Scores[read.First:][:read.Count]
			for j, token := range p.Listed[read.First:][:read.Count] {
				scores[j] = dot(state, row(table, int(token)))
			}
			total := logSumExp(scores)
			for j := range scores {
				scores[j] -= total
			}
		}
		for j, logits := range r.product(x, vocabulary) {
			read := p.Reads[whole[j]]
			if read.Kind == kernels.Sample {
				p.Sampled[whole[j]] = sample(logits, p.Masks[read.Mask:], read)
				continue
			}
			total := logSumExp(logits)
			for i := read.First; i < read.First+read.Count; i++ {
				p.Scores[i] = logits[p.Listed[i]] - total
			}
		}
	}, err
}

func sample(logits []float32, mask []uint32, read kernels.Read) int32 {
	best, top := int32(kernels.None), float32(math.Inf(-1))
	for token, logit := range logits {
		if mask[token/32]>>(token%32)&1 == 0 {
			continue
		}
		if read.Temperature != 0 {
			logit += read.Temperature * kernels.Gumbel(read.Seed, int32(token))
		}
		if logit > top {
			best, top = int32(token), logit
		}
	}
	return best
}
