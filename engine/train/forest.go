package train

import (
	"slices"

	"deg/engine/readout"
	"deg/kernels"
)

// trunk is a context that has been given slots: its cells, after those of the prefix.
type trunk struct {
	cells []kernels.Node
	// state is where the recurrent state after its last cell is kept, or None.
	state int32
}

// forest builds one pass.
type forest struct {
	kernels.Pass
	resident map[int32]int32 // a cell's node, by its slot
}

func newForest() *forest { return &forest{resident: map[int32]int32{}} }

// stand adds the cells that an earlier pass computed, and gives the node of the last, which offers the state.
func (f *forest) stand(t trunk) int32 {
	parent := int32(kernels.None)
	for _, cell := range t.cells {
		if _, known := f.resident[cell.Slot]; !known {
			cell.Parent, f.resident[cell.Slot] = parent, int32(len(f.Nodes))
			f.Nodes = append(f.Nodes, cell)
		}
		parent = f.resident[cell.Slot]
	}
	if parent != kernels.None {
		f.Nodes[parent].State = t.state
	}
	return parent
}

// compute adds a live node.
func (f *forest) compute(node kernels.Node, parent int32, tokens []int32) int32 {
	node.Parent, node.Row, node.Len = parent, int32(len(f.Tokens)), int32(len(tokens))
	f.Nodes, f.Tokens = append(f.Nodes, node), append(f.Tokens, tokens...)
	return int32(len(f.Nodes) - 1)
}

// twig is a token in the trie of a lesson's branches.
type twig struct {
	token    int32
	children []*twig
	row      int32
}

func (t *twig) follow(tokens []int32) *twig {
	for _, token := range tokens {
		i := slices.IndexFunc(t.children, func(child *twig) bool { return child.token == token })
		if i < 0 {
			i, t.children = len(t.children), append(t.children, &twig{token: token})
		}
		t = t.children[i]
	}
	return t
}

// branch adds a lesson's asks, with the adapter, in slots from *slot on. Each ask becomes a read.
func (f *forest) branch(t trunk, asks []readout.Ask, slot *int32) {
	root, ends := &twig{}, make([]*twig, len(asks))
	for i, ask := range asks {
		ends[i] = root.follow(ask.Branch)
	}
	last := t.cells[len(t.cells)-1]
	var grow func(first *twig, parent, depth int32)
	grow = func(first *twig, parent, depth int32) {
		var tokens []int32
		end := first
		for ; ; end = end.children[0] {
			end.row, tokens = int32(len(f.Tokens)+len(tokens)), append(tokens, end.token)
			if n := int32(len(tokens)); len(end.children) != 1 || (depth+n)%kernels.Cell == 0 || (*slot+n)%kernels.Cell == 0 {
				break
			}
		}
		node := kernels.Node{Position: last.Position + last.Len + depth, Slot: *slot, State: kernels.None, Trace: kernels.None, Adapter: 1}
		*slot += int32(len(tokens))
		n := f.compute(node, parent, tokens)
		for _, child := range end.children {
			grow(child, n, depth+int32(len(tokens)))
		}
	}
	parent := f.stand(t)
	for _, child := range root.children {
		grow(child, parent, 0)
	}
	for i, ask := range asks {
		f.Reads = append(f.Reads, kernels.Read{Row: ends[i].row, Kind: ask.Kind, First: int32(len(f.Listed)), Count: int32(len(ask.Listed))})
		f.Listed = append(f.Listed, ask.Listed...)
	}
}

// run sizes the results, with every row's features, and runs the pass.
func (f *forest) run(runner kernels.Runner, featureWidth int) error {
	for row := 0; featureWidth > 0 && row < len(f.Tokens); row++ {
		f.Tapped = append(f.Tapped, int32(row))
	}
	f.Scores, f.Sampled, f.Features = make([]float32, len(f.Listed)), make([]int32, len(f.Reads)), make([]float32, len(f.Tapped)*featureWidth)
	runner.Start(&f.Pass)
	return runner.Wait(&f.Pass)
}
