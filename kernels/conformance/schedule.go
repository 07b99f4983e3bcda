package conformance

import (
	"math/rand/v2"
	"slices"

	"deg/kernels"
)

// Schedule is one of the many ways to lay a forest out in nodes, stores and passes. None may change a result.
type Schedule struct {
	// Rows ends a pass once it has that many; 0 puts the forest into one pass.
	Rows int
	// Seed, unless 0, cuts nodes at random, leaves gaps between their slots and stores only some states.
	Seed uint64
}

// layout is a forest cut into nodes with their places in the stores.
type layout struct {
	nodes    []kernels.Node
	first    []int // each node's first token
	passes   [][2]int
	capacity kernels.Capacity
}

func (s Schedule) lay(f *Forest) *layout {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	sometimes := func(oneIn int) bool { return s.Seed != 0 && random.IntN(oneIn) == 0 }
	children := make([]int, len(f.tokens))
	for _, t := range f.tokens {
		if t.parent != Root {
			children[t.parent]++
		}
	}

	l := &layout{}
	nodeOf := map[int]int32{Root: kernels.None}
	for i, t := range f.tokens {
		if i == 0 || t.parent != i-1 || f.tokens[i-1].onLine() || children[i-1] > 1 || t.adapter != f.tokens[i-1].adapter ||
			!t.shared && sometimes(7) {
			l.first = append(l.first, i)
			l.nodes = append(l.nodes, kernels.Node{
				Parent: nodeOf[t.parent], Position: t.position, Shared: t.shared, Adapter: t.adapter, State: kernels.None, Trace: kernels.None,
			})
		}
		node := &l.nodes[len(l.nodes)-1]
		node.Len++
		node.Restart = t.restart && !t.shared
		nodeOf[i] = int32(len(l.nodes) - 1)
	}

	c := &l.capacity
	rows := 0
	for n := range l.nodes {
		node := &l.nodes[n]
		last := l.first[n] + int(node.Len) - 1
		if sometimes(2) {
			c.Slots += random.IntN(20)
		}
		node.Slot = take(&c.Slots, node.Len, node.Shared)
		switch {
		case s.Rows == 0 || children[last] == 0:
		case f.tokens[last].onLine() && (node.Shared || !sometimes(2)):
			node.State = int32(c.States)
			c.States++
		default:
			node.Trace = take(&c.Traces, node.Len, false)
		}
		if n == 0 || s.Rows != 0 && rows >= s.Rows {
			l.passes, rows = append(l.passes, [2]int{n, n}), 0
		}
		l.passes[len(l.passes)-1][1]++
		rows += int(node.Len)
		c.Rows = max(c.Rows, rows, kernels.Cell)
	}
	c.Slots, c.Traces = pages(c.Slots), pages(c.Traces+1)
	c.Nodes, c.States, c.InFlight = len(l.nodes), c.States+1, 1
	c.Reads, c.Listed, c.Masks = 1, 1, 1
	for _, t := range f.tokens {
		for _, read := range t.reads {
			c.Reads, c.Listed, c.Masks = c.Reads+1, c.Listed+len(read.Listed), c.Masks+min(1, len(read.Mask))
		}
	}
	return l
}

// take finds n places within one page.
func take(next *int, n int32, wholePage bool) int32 {
	if wholePage || *next%kernels.Cell+int(n) > kernels.Cell {
		*next = pages(*next)
	}
	first := *next
	if *next += int(n); wholePage {
		*next = pages(*next)
	}
	return int32(first)
}

func pages(slots int) int { return (slots + kernels.Cell - 1) / kernels.Cell * kernels.Cell }

// pass makes the pass in which nodes from to to-1 are live. Its rows are consecutive tokens of the forest.
func (l *layout) pass(f *Forest, from, to, featureWidth int) *kernels.Pass {
	needed := make([]bool, to)
	for n := to - 1; n >= 0; n-- {
		if needed[n] = needed[n] || n >= from; needed[n] && l.nodes[n].Parent != kernels.None {
			needed[l.nodes[n].Parent] = true
		}
	}
	p := &kernels.Pass{}
	index := map[int32]int32{kernels.None: kernels.None}
	for n, node := range l.nodes[:to] {
		if !needed[n] {
			continue
		}
		index[int32(n)] = int32(len(p.Nodes))
		node.Parent, node.Row = index[node.Parent], kernels.None
		if n >= from {
			node.Row = int32(len(p.Tokens))
			for _, t := range f.tokens[l.first[n]:][:node.Len] {
				addRow(p, t)
			}
		}
		p.Nodes = append(p.Nodes, node)
	}
	p.Scores, p.Sampled = make([]float32, len(p.Listed)), make([]int32, len(p.Reads))
	slices.Reverse(p.Tapped) // so that no device can count on their order
	p.Features = make([]float32, len(p.Tapped)*featureWidth)
	return p
}

func addRow(p *kernels.Pass, t token) {
	for _, read := range t.reads {
		p.Reads = append(p.Reads, kernels.Read{
			Row: int32(len(p.Tokens)), Kind: read.Kind, First: int32(len(p.Listed)), Count: int32(len(read.Listed)),
			Mask: int32(len(p.Masks)), Temperature: read.Temperature, Seed: read.Seed,
		})
		p.Listed, p.Masks = append(p.Listed, read.Listed...), append(p.Masks, read.Mask...)
	}
	if t.tapped {
		p.Tapped = append(p.Tapped, int32(len(p.Tokens)))
	}
	p.Tokens = append(p.Tokens, t.id)
}

// Outcome holds what a program made of each token of a forest.
type Outcome []TokenOutcome

// TokenOutcome is one token's part of an Outcome.
type TokenOutcome struct {
	// Rows has the token's row of each inspected buffer.
	Rows [][]float32
	// Scores joins the scores of the token's reads, and Sampled has the result of each Sample.
	Scores  []float32
	Sampled []int32
	// Features is set for a tapped token.
	Features []float32
}

// Run loads a program, takes a forest through it and inspects some buffers on the way.
func (s Schedule) Run(d kernels.Device, program *kernels.Program, f *Forest, inspect ...kernels.Buffer) (Outcome, error) {
	l := s.lay(f)
	runner, err := d.Load(program, l.capacity)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	outcome, featureWidth := make(Outcome, f.Len()), program.FeatureWidth()
	for _, live := range l.passes {
		p := l.pass(f, live[0], live[1], featureWidth)
		runner.Start(p)
		if err := runner.Wait(p); err != nil {
			return nil, err
		}
		rows := outcome[l.first[live[0]]:][:len(p.Tokens)]
		for _, buffer := range inspect {
			values, err := runner.Inspect(buffer, len(rows))
			if err != nil {
				return nil, err
			}
			for i, row := range slices.Collect(slices.Chunk(values, program.Widths[buffer])) {
				rows[i].Rows = append(rows[i].Rows, row)
			}
		}
		for i, row := range p.Tapped {
			rows[row].Features = p.Features[i*featureWidth:][:featureWidth]
		}
		for i, read := range p.Reads {
			row := &rows[read.Row]
			row.Scores = append(row.Scores, p.Scores[read.First:][:read.Count]...)
			if read.Kind == kernels.Sample {
				row.Sampled = append(row.Sampled, p.Sampled[i])
			}
		}
	}
	return outcome, nil
}
