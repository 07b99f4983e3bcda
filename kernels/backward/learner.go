package backward

import (
	"errors"

	"deg/kernels"
	"deg/kernels/dense"
)

// Host is a loaded program on a device.
type Host interface {
	kernels.Runner
	// Stepwise is Start, but leaves it to run to call step with the index of each operation, in order.
	Stepwise(p *kernels.Pass, run func(step func(op int)))
	// Each calls task for 0 to n-1, spread over the threads.
	Each(n int, task func(i int))
	// Buffer views a buffer's first rows.
	Buffer(b kernels.Buffer, rows int) dense.Matrix
	// Multiplier loads a matrix whose sides are multiples of 64.
	Multiplier(w *kernels.Dense) (Multiplier, error)
	// Memory copies out a slot's key and value for one head.
	Memory(op *kernels.Attention, slot int32, head int, key, value []float32)
	// State copies out a value head's S as [key][value], and its last inputs as rows of [q | k | v], oldest first.
	State(op *kernels.DeltaNet, state int32, head int, s, window dense.Matrix)
}

// Multiplier sets out to x Wᵀ.
type Multiplier func(out, x dense.Matrix)

type learner struct {
	kernels.Runner
	tape *tape
}

// NewLearner lets a host train its program's adapter. It closes the host if it fails.
func NewLearner(p *kernels.Program, host Host) (kernels.Learner, error) {
	t, err := newTape(p, host)
	if err != nil {
		host.Close()
		return nil, err
	}
	return learner{host, t}, nil
}

func (l learner) Start(p *kernels.Pass) {
	if l.tape.pass = nil; p.Learns() {
		l.tape.host.Stepwise(p, func(step func(op int)) { l.tape.run(p, step) })
	} else {
		l.Runner.Start(p)
	}
}

// Refresh has nothing to do, since the adapter is read where it lies.
func (l learner) Refresh() error { return nil }

func (l learner) Backward(p *kernels.Pass, g *kernels.Gradient) error {
	if p != l.tape.pass {
		return errors.New("only the last pass that had the adapter throughout can be taken backward")
	}
	return l.tape.backward(g)
}
