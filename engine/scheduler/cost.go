package scheduler

import "deg/kernels"

// Cost is what a program's tokens take, in operations and bytes.
type Cost struct {
	// Token is the operations of one token's projections and recurrence, Key those of its attention to one
	// ancestor, and Logits those of one row of the whole vocabulary.
	Token, Key, Logits float64
	// SlotBytes and StateBytes are the sizes of one token's keys, values and features, and of one recurrent state.
	SlotBytes, StateBytes int64
}

// CostOf adds up a program.
func CostOf(p *kernels.Program) (c Cost) {
	product := func(w kernels.Weights) float64 {
		if w == nil {
			return 0
		}
		rows, cols := w.Shape()
		return 2 * float64(rows) * float64(cols)
	}
	for _, op := range p.Ops {
		switch op := op.(type) {
		case *kernels.Project:
			c.Token += product(op.W) + product(op.Up)
		case *kernels.Attention:
			c.Key += float64(4 * op.Heads * op.HeadSize)
			c.SlotBytes += int64(4 * op.KVHeads * op.HeadSize)
		case *kernels.DeltaNet:
			c.Token += float64(6 * op.ValueHeads * op.HeadSize * op.HeadSize)
			c.StateBytes += int64(4 * op.ValueHeads * op.HeadSize * (op.HeadSize + 3*(kernels.ConvTaps-1)))
		case *kernels.Tap:
			c.SlotBytes += int64(4 * p.Widths[op.In])
		case *kernels.Readout:
			c.Logits = product(op.Table)
		}
	}
	return c
}

// Tokens gives the operations of n tokens that follow a path of the given length.
func (c Cost) Tokens(n, after int) float64 {
	return float64(n) * (c.Token + c.Key*(float64(after)+float64(n)/2))
}

// weight is a node's time, in tokens at the start of a path. Attention runs at under half the speed of projections.
func (c Cost) weight(n *Node) float64 {
	return float64(len(n.tokens)) * (1 + 2.5*c.Key*float64(n.position)/c.Token)
}
