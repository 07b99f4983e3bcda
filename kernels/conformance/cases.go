package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"deg/kernels"
)

// Case is one operation with seeded random weights, and a forest to try it on.
type Case struct {
	Name   string
	op     kernels.Op
	inputs int // the width of the operation's input
	forest *Forest
}

// Suite has every operation at small shapes that cover the supported models' head sizes and groupings.
func Suite() []Case {
	m := newMaker(wideForest)
	m.embed(192)
	for _, epilogue := range []kernels.Epilogue{kernels.Store, kernels.Residual, kernels.SwiGLU} {
		m.project(192, 200, epilogue, epilogue != kernels.Residual, false)
	}
	m.project(576, 64, kernels.Residual, false, false)
	m.project(128, 520, kernels.Store, true, true)
	m.project(320, 72, kernels.Residual, false, true)
	m.tap(192)
	m.attention(kernels.Attention{Heads: 6, KVHeads: 2, HeadSize: 64, Rotated: 64, Theta: 1e5}, false)
	m.attention(kernels.Attention{Heads: 4, KVHeads: 1, HeadSize: 256, Rotated: 64, Theta: 1e7, Gated: true}, true)
	m.deltaNet(4, 4, 128)
	m.deltaNet(2, 4, 128)
	m.readout(128, 2500)
	return m.cases
}

// For has one case for each distinct operation of a program, at its real shape but for a smaller vocabulary.
func For(p *kernels.Program) []Case { return casesFor(p, newMaker(wideForest), false) }

// Quick is like For with few heads, narrow matrices and a small forest, so that it takes milliseconds.
func Quick(p *kernels.Program) []Case { return casesFor(p, newMaker(smallForest), true) }

func casesFor(p *kernels.Program, m *maker, shrink bool) []Case {
	limit := func(n, small int) int {
		if shrink {
			return min(n, small)
		}
		return n
	}
	for _, op := range p.Ops {
		switch op := op.(type) {
		case *kernels.Embed:
			m.embed(limit(p.Widths[op.Out], 128))
		case *kernels.Project:
			m.project(limit(p.Widths[op.In], 128), limit(p.Widths[op.Out], 72), op.Epilogue, op.Norm != nil, len(op.Adapters) > 0)
		case *kernels.Tap:
			m.tap(limit(p.Widths[op.In], 64))
		case *kernels.Attention:
			shape := *op
			shape.KVHeads = limit(op.KVHeads, 1)
			shape.Heads = op.Heads / op.KVHeads * shape.KVHeads
			m.attention(shape, op.QueryNorm != nil)
		case *kernels.DeltaNet:
			keyHeads := limit(op.KeyHeads, 1)
			m.deltaNet(keyHeads, op.ValueHeads/op.KeyHeads*keyHeads, op.HeadSize)
		case *kernels.Readout:
			m.readout(limit(p.Widths[op.In], 64), limit(2500, 150))
		}
	}
	return m.cases
}

// fresh adds n tokens whose ids are their numbers, so that each has its own row of input.
func fresh(f *Forest, add func(int, ...int32) int, parent, n int) int {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = int32(f.Len() + i)
	}
	return add(parent, ids...)
}

// wideForest has two trunks on one prefix, a second root, branches shorter than the convolution, lengths on both
// sides of a grid line, a trie and a generation.
func wideForest() *Forest {
	f := &Forest{}
	prefix := fresh(f, f.Trunk, Root, 5)
	context := fresh(f, f.Trunk, prefix, 67)
	question := fresh(f, f.Branch, context, 9)
	for _, n := range []int{1, 2, 3} {
		option := fresh(f, f.Branch, question, n)
		fresh(f, f.Branch, option, 1)
		fresh(f, f.Branch, option, 2)
	}
	fresh(f, f.Branch, context, 1)
	long := fresh(f, f.Branch, context, 63)
	fresh(f, f.Branch, long, 1)
	written := fresh(f, f.Restart, long, 3)
	for range 3 {
		written = fresh(f, f.Restart, written, 1)
	}
	fresh(f, f.Branch, fresh(f, f.Trunk, prefix, 2), 4)
	fresh(f, f.Branch, fresh(f, f.Branch, Root, 2), 5)
	return f
}

func smallForest() *Forest {
	f := &Forest{}
	question := fresh(f, f.Branch, fresh(f, f.Trunk, Root, 18), 3)
	fresh(f, f.Branch, question, 1)
	fresh(f, f.Branch, question, 2)
	return f
}

type maker struct {
	random *rand.Rand
	forest func() *Forest
	cases  []Case
}

func newMaker(forest func() *Forest) *maker {
	return &maker{random: rand.New(rand.NewPCG(1, 2)), forest: forest}
}

// add makes a case unless there is one of that name.
func (m *maker) add(name string, inputs int, op func(*Forest) kernels.Op) {
	if !slices.ContainsFunc(m.cases, func(c Case) bool { return c.Name == name }) {
		f := m.forest()
		m.cases = append(m.cases, Case{Name: name, op: op(f), inputs: inputs, forest: f})
	}
}

func normal(random *rand.Rand, n int, mean, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(mean + deviation*random.NormFloat64())
	}
	return values
}

func randomMatrix(random *rand.Rand, rows, cols int, deviation float64) *kernels.Dense {
	return &kernels.Dense{Cols: cols, Values: normal(random, rows*cols, 0, deviation)}
}

func (m *maker) norm(width int) *kernels.Norm {
	return &kernels.Norm{Scale: normal(m.random, width, 1, 0.2), Eps: 1e-6}
}

func (m *maker) embed(width int) {
	m.add(fmt.Sprintf("embed %d", width), width, func(*Forest) kernels.Op { return nil })
}

func (m *maker) project(in, out int, epilogue kernels.Epilogue, normed, adapted bool) {
	name := fmt.Sprintf("project %d to %d, %s", in, out, [...]string{"store", "residual", "SwiGLU"}[epilogue])
	if normed {
		name += ", normed"
	}
	if adapted {
		name += ", adapted"
	}
	m.add(name, in, func(f *Forest) kernels.Op {
		op := &kernels.Project{In: input, Out: output, W: randomMatrix(m.random, out, in, 0.1), Epilogue: epilogue}
		if epilogue == kernels.SwiGLU {
			op.Up = randomMatrix(m.random, out, in, 0.1)
		}
		if normed {
			op.Norm = m.norm(in)
		}
		if adapted {
			op.Adapters = []*kernels.LowRank{m.term(in, out, 0.1), nil, m.term(in, out, 0.1)}
			mixAdapters(f)
		}
		return op
	})
}

// term is about as large as a product whose weights have that deviation.
func (m *maker) term(in, out int, deviation float64) *kernels.LowRank {
	return &kernels.LowRank{Down: normal(m.random, kernels.Rank*in, 0, deviation), Up: normal(m.random, kernels.Rank*out, 0, 0.25)}
}

// mixAdapters gives the branches two terms in short and long runs, a nil term, none, and an adapter past the list's end.
func mixAdapters(f *Forest) {
	adapters, n := slices.Concat([]int32{1, 1, 3, 2, 0, 4}, slices.Repeat([]int32{3}, 35), slices.Repeat([]int32{1}, 5)), 0
	for i, t := range f.tokens {
		if !t.shared {
			f.Adapt(i, adapters[n%len(adapters)])
			n++
		}
	}
}

// tap fills the second half of the features. The case's program has another for the first.
func (m *maker) tap(width int) {
	m.add(fmt.Sprintf("tap %d", width), width, func(f *Forest) kernels.Op {
		for t := range f.Len() {
			if t%3 != 1 {
				f.Tap(t)
			}
		}
		return &kernels.Tap{In: input, At: width}
	})
}

func (m *maker) attention(op kernels.Attention, normed bool) {
	_, _, width := op.Layout()
	m.add(fmt.Sprintf("attention %d/%d × %d", op.Heads, op.KVHeads, op.HeadSize), width, func(*Forest) kernels.Op {
		op.In, op.Out, op.QueryNorm, op.KeyNorm = input, output, nil, nil
		if normed {
			op.QueryNorm, op.KeyNorm = m.norm(op.HeadSize), m.norm(op.HeadSize)
		}
		return &op
	})
}

func (m *maker) deltaNet(keyHeads, valueHeads, size int) {
	op := &kernels.DeltaNet{In: input, Out: output, KeyHeads: keyHeads, ValueHeads: valueHeads, HeadSize: size}
	channels, _, a := op.Layout()
	m.add(fmt.Sprintf("deltanet %d/%d × %d", keyHeads, valueHeads, size), a+valueHeads, func(*Forest) kernels.Op {
		op.Conv = normal(m.random, channels*kernels.ConvTaps, 0, 0.5)
		op.DtBias, op.Norm = normal(m.random, valueHeads, 0, 0.5), *m.norm(size)
		for h := range valueHeads {
			// From a memory of hundreds of tokens to one that underflows within a cell.
			op.ALog = append(op.ALog, [...]float32{-4, 2.5, -1, -6}[h%4])
		}
		return op
	})
}

func (m *maker) readout(width, vocabulary int) {
	m.add(fmt.Sprintf("readout %d", width), width, func(f *Forest) kernels.Op {
		const padding = 28
		table := randomMatrix(m.random, vocabulary+padding, width, 0.2)
		for i := range padding * width {
			table.Values[vocabulary*width+i] *= 20 // so that they would win if they took part
		}
		for t := 0; t < f.Len(); t += 3 {
			listed := []int32{int32(vocabulary - 1)}
			for _, token := range m.random.Perm(vocabulary - 1)[:1+t%140] {
				listed = append(listed, int32(token))
			}
			mask := make([]uint32, kernels.MaskWords(vocabulary))
			for _, token := range listed {
				mask[token/32] |= 1 << (token % 32)
			}
			if t%9 != 0 {
				f.Read(t, Read{Kind: kernels.Likelihood, Listed: listed})
			}
			f.Read(t, Read{Kind: kernels.Among, Listed: listed})
			if t%9 == 3 {
				f.Read(t, Read{Kind: kernels.Sample, Mask: mask, Temperature: float32(t%2) * 3, Seed: uint64(t)})
			}
		}
		return &kernels.Readout{In: input, Norm: *m.norm(width), Table: table, Vocabulary: vocabulary}
	})
}
