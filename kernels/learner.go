package kernels

// Trainable is a device that can also train an adapter.
type Trainable interface {
	Device
	// Learn is Load for a program with one adapter. The program's weights must stay readable until Close.
	Learn(p *Program, c Capacity) (Learner, error)
}

// Learner is a Runner that keeps what Backward needs of a pass whose live nodes all have the adapter. Such a pass
// stores no states or traces and has no Sample. Its resident nodes are Shared, and in a recurrent program each of
// them that has a live child offers a state. One pass is in flight at a time.
type Learner interface {
	Runner
	// Refresh takes up the values that the program's LowRanks have now.
	Refresh() error
	// Backward adds to g.Adapter the gradient of a loss over p, which is the last pass and has been waited for.
	// The same calls give the same bits.
	Backward(p *Pass, g *Gradient) error
}

// Gradient is the slope of a loss with respect to what a pass gave and to the adapter.
type Gradient struct {
	// Scores and Features follow the pass's.
	Scores, Features []float32
	// Adapter follows the program's Ops, and is nil where an operation has no adapter.
	Adapter []*LowRank
}

// Learns reports whether a Learner keeps the pass for Backward.
func (p *Pass) Learns() bool {
	for i := range p.Nodes {
		if p.Nodes[i].Live() && p.Nodes[i].Adapter == 0 {
			return false
		}
	}
	return true
}
