package cpu

import (
	"math"
	"slices"

	"deg/kernels"
)

// The vocabulary is cut into fixed chunks whose logits never leave the cache. Each read keeps a summary of each
// chunk, and the summaries are joined in order.
const vocabularyChunk = 512

type readout struct {
	*runner
	op        *kernels.Readout
	table     *matrix
	quantiser *quantiser
	chunks    int

	// What follows describes the current pass.
	rows      []int32 // the distinct rows that are read; those that need every logit come first
	place     []int   // for each row of the pass, its index in rows
	whole     []int   // the reads that need every logit
	among     []int
	wanted    [][]wanted // by chunk
	summaries []summary  // [whole read][chunk]
}

// wanted is a logit that a Likelihood lists.
type wanted struct{ place, listed int32 }

type summary struct {
	top, sum float32
	token    int32
}

func (r *runner) loadReadout(op *kernels.Readout) (func(), error) {
	table, err := r.table(op.Table)
	chunks := divideUp(op.Vocabulary, vocabularyChunk)
	o := &readout{
		runner: r, op: op, table: table, quantiser: r.newQuantiser(op.In, &op.Norm), chunks: chunks,
		place: make([]int, r.capacity.Rows), wanted: make([][]wanted, chunks),
		summaries: allocate[summary](&r.memory, r.capacity.Reads*chunks),
	}
	return o.run, err
}

func (o *readout) run() {
	if len(o.pass.Reads) == 0 {
		return
	}
	wholeRows := o.sort()
	o.pool.split(len(o.rows), 2, func(w *worker, from, to int) {
		for i := from; i < to; i++ {
			o.quantise(w, o.quantiser, int(o.moved[o.rows[i]]), i)
		}
	})
	if wholeRows > 0 {
		o.pool.split(o.chunks, 1, func(w *worker, from, to int) {
			for chunk := from; chunk < to; chunk++ {
				o.summarise(w, chunk, wholeRows)
			}
		})
	}
	o.pool.each(len(o.whole)+len(o.among), func(w *worker, i int) {
		if i < len(o.whole) {
			o.join(o.whole[i], o.summaries[i*o.chunks:][:o.chunks])
		} else {
			o.scoreAmong(w, &o.pass.Reads[o.among[i-len(o.whole)]])
		}
	})
}

// sort groups the pass's reads, and returns how many rows need every logit.
func (o *readout) sort() (wholeRows int) {
	o.rows, o.whole, o.among = o.rows[:0], o.whole[:0], o.among[:0]
	for i, read := range o.pass.Reads {
		o.place[read.Row] = kernels.None
		if read.Kind == kernels.Among {
			o.among = append(o.among, i)
		} else {
			o.whole = append(o.whole, i)
		}
	}
	for _, reads := range [][]int{o.whole, o.among} {
		wholeRows = len(o.rows)
		for _, i := range reads {
			if row := o.pass.Reads[i].Row; o.place[row] == kernels.None {
				o.place[row], o.rows = len(o.rows), append(o.rows, row)
			}
		}
	}
	for chunk := range o.wanted {
		o.wanted[chunk] = o.wanted[chunk][:0]
	}
	for _, i := range o.whole {
		read := &o.pass.Reads[i]
		for listed := read.First; listed < read.First+read.Count; listed++ {
			chunk := o.pass.Listed[listed] / vocabularyChunk
			o.wanted[chunk] = append(o.wanted[chunk], wanted{int32(o.place[read.Row]), listed})
		}
	}
	return wholeRows
}

func (o *readout) summarise(w *worker, chunk, rows int) {
	const stride = vocabularyChunk + 16
	first := chunk * vocabularyChunk
	count := min(vocabularyChunk, o.op.Vocabulary-first)
	logits := sized(&w.floats, (rows+1)*stride)
	o.multiplyPanels(w, logits, stride, o.table, span{0, rows},
		span{first / o.table.outputs, divideUp(first+count, o.table.outputs)}, kernels.Store)
	for _, want := range o.wanted[chunk] {
		o.pass.Scores[want.listed] = logits[int(want.place)*stride+int(o.pass.Listed[want.listed])-first]
	}
	for i, index := range o.whole {
		read := &o.pass.Reads[index]
		row := logits[o.place[read.Row]*stride:][:roundUp(count, o.lanes)]
		fill(row[count:], minusInfinity)
		s := summary{top: o.largest(&row[0], len(row))}
		if read.Kind == kernels.Sample {
			s = best(row[:count], first, o.pass.Masks[read.Mask:], read)
		} else {
			s.sum = o.expSum(&logits[rows*stride], &row[0], len(row), -s.top)
		}
		o.summaries[i*o.chunks+chunk] = s
	}
}

func best(logits []float32, first int, mask []uint32, read *kernels.Read) summary {
	const largestNoise = 17
	s, reach := summary{top: minusInfinity, token: kernels.None}, largestNoise*read.Temperature
	for i, logit := range logits {
		token := uint(first + i)
		if logit+reach <= s.top || mask[token/32]>>(token%32)&1 == 0 {
			continue
		}
		if read.Temperature != 0 {
			logit += read.Temperature * kernels.Gumbel(read.Seed, int32(token))
		}
		if logit > s.top {
			s = summary{top: logit, token: int32(token)}
		}
	}
	return s
}

func (o *readout) join(index int, summaries []summary) {
	read, top := &o.pass.Reads[index], summaries[0]
	for _, s := range summaries {
		if s.top > top.top {
			top = s
		}
	}
	if read.Kind == kernels.Sample {
		o.pass.Sampled[index] = top.token
		return
	}
	sum := 0.0
	for _, s := range summaries {
		sum += float64(s.sum) * math.Exp(float64(s.top-top.top))
	}
	subtract(o.pass.Scores[read.First:][:read.Count], top.top+float32(math.Log(sum)))
}

// scoreAmong computes only the panels that hold listed tokens.
func (o *readout) scoreAmong(w *worker, read *kernels.Read) {
	scores, columns := o.pass.Scores[read.First:][:read.Count], o.table.outputs
	logits, place, current := sized(&w.floats, columns), o.place[read.Row], kernels.None
	for i, token := range o.pass.Listed[read.First:][:read.Count] {
		if panel := int(token) / columns; panel != current {
			o.multiplyPanels(w, logits, columns, o.table, span{place, place + 1}, span{panel, panel + 1}, kernels.Store)
			current = panel
		}
		scores[i] = logits[int(token)%columns]
	}
	top, sum := slices.Max(scores), 0.0
	for _, score := range scores {
		sum += math.Exp(float64(score - top))
	}
	subtract(scores, top+float32(math.Log(sum)))
}

func subtract(scores []float32, total float32) {
	for i := range scores {
		scores[i] -= total
	}
}
