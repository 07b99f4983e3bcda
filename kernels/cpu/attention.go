package cpu

import (
	"fmt"

	"deg/kernels"
)

// attention is one layer. A token's scores lie in a row by position and its values are summed in that order, so
// where its ancestors are stored changes nothing.
type attention struct {
	*runner
	op        *kernels.Attention
	shape     *attentionShape
	in, out   buffer
	offset    int // of the layer in a page
	group     int // query heads per key head
	ones      []float32
	stretches []stretch
}

// stretch is some tokens of a live node: the unit of work, with a key head.
type stretch struct {
	node   *liveNode
	tokens span
}

func (r *runner) loadAttention(op *kernels.Attention) (func(), error) {
	if unit := r.panelColumns(); op.HeadSize%unit != 0 || op.Rotated%unit != 0 || op.Rotated == 0 {
		return nil, fmt.Errorf("the CPU kernels need attention heads in multiples of %d, and this model has %d with %d rotated",
			unit, op.HeadSize, op.Rotated)
	}
	a := &attention{
		runner: r, op: op, shape: r.cache.shape(r, op), in: r.buffers[op.In], out: r.buffers[op.Out],
		offset: r.cache.reserve(op), group: op.Heads / op.KVHeads, ones: filled(op.HeadSize, 1),
	}
	r.attentions[op] = a
	return a.run, nil
}

func (a *attention) run() {
	const length = 2 * tileRows // tokens; fills whole tiles whatever the group
	a.stretches = a.stretches[:0]
	for i := range a.cache.live {
		node := &a.cache.live[i]
		for from := 0; from < int(node.Len); from += length {
			a.stretches = append(a.stretches, stretch{node, span{from, min(from+length, int(node.Len))}})
		}
	}
	a.pool.split(len(a.stretches), 1, func(w *worker, from, to int) {
		for _, s := range a.stretches[from:to] {
			for t := s.tokens.from; t < s.tokens.to; t++ {
				a.store(w, int(s.node.Row)+t, int(s.node.Slot)+t)
			}
		}
	})
	// The latest stretches have the most keys, so they go first.
	n := len(a.stretches)
	a.pool.each(n*a.op.KVHeads, func(w *worker, task int) { a.attend(w, a.stretches[n-1-task%n], task/n) })
}

// head gives a key head's part of the first page.
func (a *attention) head(h int) []uint16 {
	return a.cache.halves[a.offset+h*2*kernels.Cell*a.op.HeadSize:]
}

// keyAt and valueAt give the offset of a slot's first dimension from its head's start.
func (a *attention) keyAt(slot int) int {
	width, within := a.panelColumns(), slot%kernels.Cell
	return slot/kernels.Cell*a.cache.pageSize + (within&-width)*a.op.HeadSize + within&(width-1)
}

func (a *attention) valueAt(slot int) int {
	return slot/kernels.Cell*a.cache.pageSize + kernels.Cell*a.op.HeadSize + slot%kernels.Cell*a.panelColumns()
}

func (a *attention) query(head, row, member int) []float32 {
	return a.shape.queries[((head*a.capacity.Rows+row)*a.group+member)*a.op.HeadSize:][:a.op.HeadSize]
}

// store readies a row's queries and puts its keys and values into their slot.
func (a *attention) store(w *worker, row, slot int) {
	size, width := a.op.HeadSize, a.panelColumns()
	in, angles := a.in.row(row), a.shape.angles.row(row)
	position := func(out, x []float32, norm *kernels.Norm, by float32) {
		scale := a.ones
		if norm != nil {
			scale, by = norm.Scale, by*a.inverseRMS(x[:size], norm.Eps)
		}
		a.multiply(&out[0], &x[0], &scale[0], size, by)
		a.turn(&out[0], &angles[0], a.op.Rotated/2)
	}
	keysAt, valuesAt, _ := a.op.Layout()
	key, halves, scale := sized(&w.rotated, size), sized(&w.halves, size), inverseRoot(float32(size))
	for h := range a.op.KVHeads {
		for member := range a.group {
			position(a.query(h, row, member), in[(h*a.group+member)*a.op.QueryStride():], a.op.QueryNorm, scale)
		}
		position(key, in[keysAt+h*size:], a.op.KeyNorm, 1)
		a.toHalves(&halves[0], &key[0], size)
		keys, values := a.head(h)[a.keyAt(slot):], a.head(h)[a.valueAt(slot):]
		for d, half := range halves {
			keys[d*width] = half
		}
		for d := 0; d < size; d += width {
			a.toHalves(&values[d*kernels.Cell], &in[valuesAt+h*size+d], width)
		}
	}
}

// jobs lists the products over a stretch's path, which includes the stretch itself. A job on keys yields two whole
// vectors of scores; those past its run are overwritten by the next job or masked.
func (a *attention) jobs(w *worker, s stretch) (keys, values []halfJob) {
	width, size := a.panelColumns(), a.op.HeadSize
	ancestors := a.cache.paths[s.node.ancestors.from:s.node.ancestors.to]
	own := run{int(s.node.Position), int(s.node.Slot), s.tokens.to}
	jobs := w.jobs[:0]
	each := func(add func(run)) {
		for _, r := range ancestors {
			add(r)
		}
		add(own)
	}
	each(func(r run) {
		for t := 0; t < r.len; t += width - (r.slot+t)&(width-1) {
			jobs = append(jobs, halfJob{halves: 2 * a.keyAt(r.slot+t), terms: size, out: 4 * (r.position + t)})
		}
	})
	keyJobs := len(jobs)
	for d := 0; d < size; d += width {
		each(func(r run) {
			jobs = append(jobs, halfJob{rows: 4 * r.position, halves: 2 * (a.valueAt(r.slot) + d*kernels.Cell), terms: r.len, out: -1})
		})
		jobs[len(jobs)-1].out = 4 * d
	}
	w.jobs = append(jobs, jobs[0])
	return w.jobs[:keyJobs], w.jobs[keyJobs:len(jobs)]
}

func (a *attention) attend(w *worker, s stretch, head int) {
	size, node := a.op.HeadSize, s.node
	keyJobs, valueJobs := a.jobs(w, s)
	length := roundUp(int(node.Position)+s.tokens.to, a.lanes)
	stride := roundUp(length+a.panelColumns(), 32) + 16
	scratch := sized(&w.floats, tileRows*(stride+size))
	scores, sums := scratch[:tileRows*stride], scratch[tileRows*stride:]
	args := &w.halfArgs
	args.halves = &a.head(head)[0]

	// A tile's rows are the group's query heads of one token after another.
	for first, end := s.tokens.from*a.group, s.tokens.to*a.group; first < end; first += tileRows {
		rows := min(tileRows, end-first)
		args.rows, args.rowStride = &a.query(head, int(node.Row), first)[0], 4*size
		args.out, args.outStride, args.jobs, args.count = &scores[0], 4*stride, &keyJobs[0], len(keyJobs)
		a.halfProduct[rows-1](args)

		var totals [tileRows]float32
		for i := range rows {
			row := scores[i*stride:][:length]
			fill(row[int(node.Position)+(first+i)/a.group+1:], minusInfinity)
			totals[i] = a.expSum(&row[0], &row[0], length, -a.largest(&row[0], length))
		}

		args.rows, args.rowStride = &scores[0], 4*stride
		args.out, args.outStride, args.jobs, args.count = &sums[0], 4*size, &valueJobs[0], len(valueJobs)
		a.halfProduct[rows-1](args)

		for i := range rows {
			row, h := int(node.Row)+(first+i)/a.group, head*a.group+(first+i)%a.group
			out := &a.out.row(row)[h*size]
			if a.op.Gated {
				a.gate(out, &sums[i*size], &a.in.row(row)[h*a.op.QueryStride()+size], size, 1/totals[i])
			} else {
				a.multiply(out, &sums[i*size], &a.ones[0], size, 1/totals[i])
			}
		}
	}
}
