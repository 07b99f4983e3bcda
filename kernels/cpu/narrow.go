package cpu

import (
	"slices"

	"deg/kernels"
)

// rowsIndependentFrom gives the index of the Project after the last operation that joins tokens, or None.
func rowsIndependentFrom(p *kernels.Program) int {
	for i, op := range slices.Backward(p.Ops) {
		switch op.(type) {
		case *kernels.Attention, *kernels.DeltaNet:
			if i+1 < len(p.Ops) {
				if _, ok := p.Ops[i+1].(*kernels.Project); ok {
					return i + 1
				}
			}
			return kernels.None
		}
	}
	return kernels.None
}

// narrowing gives a step that moves the rows that are read to the top of the buffers, since the rest of the last
// layer is of no use to any other.
func (r *runner) narrowing(rest []kernels.Op) func() {
	var used []kernels.Buffer
	for _, op := range rest {
		switch op := op.(type) {
		case *kernels.Project:
			used = append(used, op.In, op.Out)
		case *kernels.Readout:
			used = append(used, op.In)
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	var rows []int32
	return func() {
		rows = rows[:0]
		for _, read := range r.pass.Reads {
			rows = append(rows, read.Row)
		}
		slices.Sort(rows)
		rows = slices.Compact(rows)
		for to, from := range rows {
			r.moved[from], r.adapters[to] = int32(to), r.adapters[from]
			for _, b := range used {
				copy(r.buffers[b].row(to), r.buffers[b].row(int(from)))
			}
		}
		r.rows = len(rows)
	}
}
