//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"fmt"

	"deg/kernels"
)

// logitRows is how many rows of logits exist at once. It is enough for the product to be bound by arithmetic.
const logitRows = 256

// readout answers reads. Its few launches are queued with exact sizes behind a pass's graph, while that runs.
type readout struct {
	gather                     step
	logits                     *product
	listed, vocabulary, answer *kernel
	params                     C.ReadParams
	// results holds a pass's Sampled and then its Scores.
	results address
}

func (c *compiled) compileReadout(op *kernels.Readout) {
	in, r := c.buffers[op.In], &c.readout
	normed := buffer{width: in.width, pitch: in.pitch}
	normed.values = c.memory.reserve(roundUp(c.capacity.Reads, rowPadding) * normed.rowBytes())
	r.gather = c.stage(normed, in, &op.Norm, readRowsList, true)

	pitch, segments := roundUp(op.Vocabulary, C.kColumnGroup), divideUp(op.Vocabulary, C.kLogitSegment)
	r.results = c.memory.reserve(c.limits.resultBytes())
	r.params = C.ReadParams{
		pass: c.pass, in: normed.values, table: c.memory.matrix(matrixKey{w: op.Table}), sampled: r.results,
		logits:   c.memory.reserve(min(logitRows, c.capacity.Reads) * pitch * wideBytes),
		partials: c.memory.reserve(c.capacity.Reads * segments * C.sizeof_Partial),
		width:    C.int32_t(in.width), vocabulary: C.int32_t(op.Vocabulary), logitPitch: C.int32_t(pitch), segments: C.int32_t(segments),
	}
	r.logits = c.newProduct(fmt.Sprintf("%d to %d, logits", in.width, pitch), C.GemmParams{
		weights: r.params.table, out: r.params.logits, epilogue: C.kStoreWide,
		depth: r.params.width, columns: r.params.logitPitch, outPitch: r.params.logitPitch,
	})
	r.listed, r.vocabulary = c.kernel("readout", "read_listed"), c.kernel("readout", "read_vocabulary")
	r.answer = c.kernel("readout", "read_answers")
}

func (r *readout) launches(plan *readPlan) []launch {
	if len(plan.questions) == 0 {
		return nil
	}
	params := r.params
	params.scores = r.results + address(len(plan.questions)*wideBytes)
	launches := []launch{r.gather(bucket{rows: len(plan.rows)})}
	if len(plan.listed) > 0 {
		launches = append(launches, newLaunch("", r.listed, r.listed.warpBlocks(len(plan.listed)), params))
	}
	for first := 0; first < len(plan.jobs); first += logitRows {
		rows := min(logitRows, len(plan.jobs)-first)
		params.firstJob = C.int32_t(first)
		launches = append(launches, r.logitsOf(first, rows), newLaunch("", r.vocabulary, rows*int(params.segments), params))
	}
	return append(launches, newLaunch("", r.answer, len(plan.questions), params))
}

// logitsOf computes all logits of some jobs.
func (r *readout) logitsOf(firstJob, jobs int) launch {
	product := r.logits.params
	product.rows, product.in = C.int32_t(jobs), r.params.in+address(firstJob*int(r.params.width)*narrowBytes)
	return r.logits.launch(r.logits.tileFor(jobs), product)
}

// readPlan is a pass's reads as work lists. The rows that need all their logits come first, one for each job.
type readPlan struct {
	rows      []int32
	jobs      []C.VocabularyJob
	questions []C.Question
	listed    []C.Listed
	// placed has each row's place in rows, once a read has one that others can share.
	placed []int32
}

func (r *readPlan) build(p *kernels.Pass) {
	r.rows, r.jobs = r.rows[:0], r.jobs[:0]
	r.questions, r.listed = filled(r.questions, len(p.Reads), C.Question{}), filled(r.listed, len(p.Listed), C.Listed{})
	r.placed = filled(r.placed, len(p.Tokens), kernels.None)
	for i, read := range p.Reads {
		switch {
		case read.Kind == kernels.Sample:
			r.jobs = append(r.jobs, C.VocabularyJob{seed: C.uint64_t(read.Seed), mask: C.int32_t(read.Mask), temperature: C.float(read.Temperature)})
			r.questions[i] = C.Question{kind: C.kSample, readRow: C.int32_t(len(r.rows))}
			r.rows = append(r.rows, read.Row)
		case read.Kind == kernels.Likelihood && r.placed[read.Row] == kernels.None:
			r.jobs = append(r.jobs, C.VocabularyJob{mask: kernels.None})
			r.place(read.Row)
		}
	}
	for i, read := range p.Reads {
		if read.Kind == kernels.Sample {
			continue
		}
		if r.placed[read.Row] == kernels.None {
			r.place(read.Row)
		}
		q := C.Question{kind: C.kAmong, first: C.int32_t(read.First), count: C.int32_t(read.Count), readRow: C.int32_t(r.placed[read.Row])}
		if read.Kind == kernels.Likelihood {
			q.kind = C.kLikelihood
		}
		r.questions[i] = q
		for j := read.First; j < read.First+read.Count; j++ {
			r.listed[j] = C.Listed{readRow: q.readRow, tableRow: C.int32_t(storedRow(p.Listed[j]))}
		}
	}
}

func (r *readPlan) place(row int32) {
	r.placed[row] = int32(len(r.rows))
	r.rows = append(r.rows, row)
}
