package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"deg/kernels"
	"deg/kernels/reference"
)

// Lesson is a small model with an adapter, and a forest to take backward through it.
type Lesson struct {
	Name    string
	Program *kernels.Program
	// Forest has its trunks first, and then branches that all have the adapter.
	Forest *Forest
}

// Lessons has a model of each supported architecture.
func Lessons() []Lesson {
	plain, hybrid := newMaker(lessonForest), newMaker(lessonForest)
	plain.attention(kernels.Attention{Heads: 6, KVHeads: 2, HeadSize: 64, Rotated: 64, Theta: 1e5}, false)
	hybrid.deltaNet(2, 4, 128)
	hybrid.attention(kernels.Attention{Heads: 2, KVHeads: 1, HeadSize: 256, Rotated: 64, Theta: 1e7, Gated: true}, true)
	return []Lesson{plain.lesson(), hybrid.lesson()}
}

// LessonFor has a program's kinds of attention and DeltaNet, with few heads.
func LessonFor(p *kernels.Program) Lesson {
	m := newMaker(lessonForest)
	casesFor(&kernels.Program{Ops: slices.DeleteFunc(slices.Clone(p.Ops), func(op kernels.Op) bool {
		_, attends := op.(*kernels.Attention)
		_, recurs := op.(*kernels.DeltaNet)
		return !attends && !recurs
	})}, m, true)
	return m.lesson()
}

// lessonForest has branches on two trunks and on none, forks within forks, and a path of several nodes and key blocks.
func lessonForest() *Forest {
	f := &Forest{}
	prefix := fresh(f, f.Trunk, Root, 2)
	context, other := fresh(f, f.Trunk, prefix, 35), fresh(f, f.Trunk, prefix, 2)
	trunks := f.Len()
	question := fresh(f, f.Branch, context, 5)
	for _, n := range []int{1, 3, 2} {
		option := fresh(f, f.Branch, question, n)
		fresh(f, f.Branch, option, 1)
		fresh(f, f.Branch, option, 2)
	}
	fresh(f, f.Branch, context, 1)
	fresh(f, f.Branch, fresh(f, f.Restart, other, 4), 31)
	fresh(f, f.Branch, prefix, 2)
	fresh(f, f.Branch, Root, 3)
	for t := trunks; t < f.Len(); t++ {
		f.Adapt(t, 1)
	}
	return f
}

// lesson makes a layer of each of the maker's cases, and at least two.
func (m *maker) lesson() Lesson {
	const hidden, gated, vocabulary = 128, 192, 150
	p, f := &kernels.Program{}, m.forest()
	stream, between := p.NewBuffer(hidden), p.NewBuffer(gated)
	project := func(out, in kernels.Buffer, epilogue kernels.Epilogue) {
		rows, cols := p.Widths[out], p.Widths[in]
		deviation := 0.7 / math.Sqrt(float64(cols))
		op := &kernels.Project{Out: out, In: in, W: randomMatrix(m.random, rows, cols, deviation), Epilogue: epilogue}
		if epilogue != kernels.Residual {
			op.Norm = m.norm(cols)
		}
		if epilogue == kernels.SwiGLU {
			op.Up = randomMatrix(m.random, rows, cols, deviation)
		} else {
			op.Adapters = []*kernels.LowRank{m.term(cols, rows, deviation)}
		}
		p.Add(op)
	}
	table := randomMatrix(m.random, vocabulary+10, hidden, 0.2)
	p.Add(&kernels.Embed{Out: stream, Table: randomMatrix(m.random, f.Len(), hidden, 1)})
	var names []string
	buffers := map[string][2]kernels.Buffer{}
	for layer := range max(2, len(m.cases)) {
		c := m.cases[layer%len(m.cases)]
		if _, made := buffers[c.Name]; !made {
			buffers[c.Name], names = [2]kernels.Buffer{p.NewBuffer((c.inputs + 7) &^ 7), p.NewBuffer(c.outputs())}, append(names, c.Name)
		}
		in, out := buffers[c.Name][0], buffers[c.Name][1]
		p.Add(&kernels.Tap{In: stream, At: layer * hidden})
		project(in, stream, kernels.Store)
		p.Add(rewired(c.op, out, in))
		project(stream, out, kernels.Residual)
		project(between, stream, kernels.SwiGLU)
		project(stream, between, kernels.Residual)
	}
	p.Add(&kernels.Readout{In: stream, Norm: *m.norm(hidden), Table: table, Vocabulary: vocabulary})

	for t := range f.Len() {
		// Some rows have no read, and some have one or two of each kind.
		for _, read := range []struct {
			kind  kernels.ReadKind
			every int
		}{{kernels.Among, 2}, {kernels.Likelihood, 3}, {kernels.Among, 6}, {kernels.Likelihood, 9}} {
			if t%read.every == 0 && !f.tokens[t].shared {
				listed := []int32{vocabulary - 1, m.random.Int32N(vocabulary), m.random.Int32N(vocabulary)}
				f.Read(t, Read{Kind: read.kind, Listed: listed})
			}
		}
		if t%4 == 1 {
			f.Tap(t)
		}
	}
	return Lesson{Name: "backward through " + strings.Join(names, " and "), Program: p, Forest: f}
}

// rewired copies an Attention or a DeltaNet for other buffers.
func rewired(op kernels.Op, out, in kernels.Buffer) kernels.Op {
	if op, ok := op.(*kernels.Attention); ok {
		made := *op
		made.Out, made.In = out, in
		return &made
	}
	made := *op.(*kernels.DeltaNet)
	made.Out, made.In = out, in
	return &made
}

// terms follows the program's operations, as a Gradient's Adapter does.
func (l Lesson) terms() []*kernels.LowRank {
	terms := make([]*kernels.LowRank, len(l.Program.Ops))
	for i, op := range l.Program.Ops {
		if op, ok := op.(*kernels.Project); ok {
			terms[i] = op.Term(1)
		}
	}
	return terms
}

// learn loads the program with other values in its adapter, so that only Refresh gives it the right ones.
func (l Lesson) learn(d kernels.Trainable, c kernels.Capacity) (kernels.Learner, error) {
	reverse := func() {
		for _, term := range l.terms() {
			if term != nil {
				slices.Reverse(term.Down)
				slices.Reverse(term.Up)
			}
		}
	}
	reverse()
	defer reverse()
	return d.Learn(l.Program, c)
}

// earlierSum is what a gradient holds before Backward adds to it.
const earlierSum = 1

// gradients takes the trunks forward, and then the branches forward and backward a number of times.
func (l Lesson) gradients(d kernels.Trainable, times int) (gradients [][]*kernels.LowRank, err error) {
	laid, width := Schedule{}.lay(l.Forest), l.Program.FeatureWidth()
	trunks := slices.IndexFunc(laid.nodes, func(n kernels.Node) bool { return !n.Shared })
	for n := range trunks {
		laid.nodes[n].State = int32(n)
	}
	laid.capacity.States = trunks
	learner, err := l.learn(d, laid.capacity)
	if err != nil {
		return nil, err
	}
	defer learner.Close()
	forward := func(from, to int) (*kernels.Pass, error) {
		p := laid.pass(l.Forest, from, to, width)
		learner.Start(p)
		return p, learner.Wait(p)
	}
	if err := learner.Refresh(); err != nil {
		return nil, err
	}
	if _, err := forward(0, trunks); err != nil {
		return nil, err
	}
	for range times {
		p, err := forward(trunks, len(laid.nodes))
		if err != nil {
			return nil, err
		}
		random := rand.New(rand.NewPCG(5, 6))
		g := &kernels.Gradient{Scores: normal(random, len(p.Scores), 0, 1), Features: normal(random, len(p.Features), 0, 0.3), Adapter: l.terms()}
		for i, term := range g.Adapter {
			if term != nil {
				g.Adapter[i] = &kernels.LowRank{Down: normal(random, len(term.Down), earlierSum, 0), Up: normal(random, len(term.Up), earlierSum, 0)}
			}
		}
		if err := learner.Backward(p, g); err != nil {
			return nil, err
		}
		gradients = append(gradients, g.Adapter)
	}
	return gradients, nil
}

// Accuracy returns the largest error in a factor of the adapter's gradient, relative to the reference's. The rounding
// of all operations adds up in it, so it may be several times the device's tolerance. It must repeat to the bit.
func (l Lesson) Accuracy(d kernels.Trainable) (worst float64, err error) {
	want, err := l.gradients(reference.Device{}, 1)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", l.Name, err)
	}
	got, err := l.gradients(d, 2)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", l.Name, err)
	}
	limit := 4 * d.Tolerance()
	for op, term := range want[0] {
		if term == nil {
			continue
		}
		for _, pair := range [][2][]float32{{got[0][op].Down, term.Down}, {got[0][op].Up, term.Up}} {
			overall, column := gradientErrors(pair[0], pair[1])
			if worst = max(worst, overall); !(overall <= limit && column <= 4*limit) {
				return worst, fmt.Errorf("%s is wrong on %s: operation %d has an error of %.2g overall and %.2g in one column, tolerance %.2g",
					l.Name, d.Name(), op, overall, column, limit)
			}
		}
	}
	if !reflect.DeepEqual(got[0], got[1]) {
		return worst, fmt.Errorf("%s on %s: the same pass gives other bits the second time", l.Name, d.Name())
	}
	return worst, nil
}

// gradientErrors also judges each column, since a DeltaNet's gates have few. A small one is held to the typical size.
func gradientErrors(got, want []float32) (overall, worstColumn float64) {
	width := len(want) / kernels.Rank
	errors, energies := make([]float64, width), make([]float64, width)
	var energy float64
	for i := range want {
		wrong, size := math.Pow(float64(got[i]-want[i]), 2), math.Pow(float64(want[i]-earlierSum), 2)
		errors[i%width], energies[i%width] = errors[i%width]+wrong, energies[i%width]+size
		overall, energy = overall+wrong, energy+size
	}
	for i := range errors {
		worstColumn = max(worstColumn, errors[i]/max(energies[i], energy/float64(width)))
	}
	return math.Sqrt(overall / energy), math.Sqrt(worstColumn)
}
