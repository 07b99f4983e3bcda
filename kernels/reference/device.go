package reference

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"deg/kernels"
)

// Device is the reference device. With no Threads it uses all that the Go runtime has.
type Device struct{ Threads int }

// Name implements kernels.Device.
func (d Device) Name() string { return "reference (float32)" }

// Tolerance implements kernels.Device.
func (Device) Tolerance() float64 { return 1e-5 }

// Suggest implements kernels.Device.
func (Device) Suggest(*kernels.Program) kernels.Capacity {
	return kernels.Capacity{
		Rows: 256, Nodes: 1 << 13, Reads: 256, Listed: 1 << 18, Masks: 64,
		Slots: 1 << 17, Traces: 1 << 11, States: 64, InFlight: 1,
	}
}

// Load implements kernels.Device.
func (d Device) Load(p *kernels.Program, c kernels.Capacity) (kernels.Runner, error) {
	r := &runner{
		threads: d.Threads, matrices: map[kernels.Weights]*kernels.Dense{}, featureWidth: p.FeatureWidth(),
		slots: map[*kernels.Attention]map[int32]memory{}, states: map[*kernels.DeltaNet][]map[int32]recurrence{},
	}
	if r.threads == 0 {
		r.threads = runtime.GOMAXPROCS(0)
	}
	for _, width := range p.Widths {
		r.buffers = append(r.buffers, kernels.Dense{Cols: width, Values: make([]float32, c.Rows*width)})
	}
	for _, op := range p.Ops {
		step, err := r.load(op)
		if err != nil {
			return nil, err
		}
		r.steps = append(r.steps, step)
	}
	return r, nil
}

type step func(*kernels.Pass)

type runner struct {
	threads  int
	buffers  []kernels.Dense
	matrices map[kernels.Weights]*kernels.Dense
	steps    []step

	featureWidth int
	slots        map[*kernels.Attention]map[int32]memory
	states       map[*kernels.DeltaNet][]map[int32]recurrence // by value head
}

func (r *runner) load(op kernels.Op) (step, error) {
	switch op := op.(type) {
	case *kernels.Embed:
		table, err := r.matrix(op.Table)
		return func(p *kernels.Pass) {
			for i, token := range p.Tokens {
				copy(r.row(op.Out, i), row(table, int(token)))
			}
		}, err
	case *kernels.Project:
		return r.project(op)
	case *kernels.Attention:
		return r.attention(op), nil
	case *kernels.DeltaNet:
		return r.deltaNet(op), nil
	case *kernels.Tap:
		return func(p *kernels.Pass) {
			for i, row := range p.Tapped {
				copy(p.Features[i*r.featureWidth+op.At:], r.row(op.In, int(row)))
			}
		}, nil
	case *kernels.Readout:
		return r.readout(op)
	}
	return nil, fmt.Errorf("reference: unknown operation %T", op)
}

func (r *runner) matrix(w kernels.Weights) (*kernels.Dense, error) {
	if m, ok := r.matrices[w]; ok {
		return m, nil
	}
	rows, cols := w.Shape()
	m := &kernels.Dense{Cols: cols, Values: make([]float32, rows*cols)}
	r.matrices[w] = m
	return m, w.ReadRows(m.Values, 0)
}

func (r *runner) Start(p *kernels.Pass) {
	for _, step := range r.steps {
		step(p)
	}
}

func (r *runner) Wait(*kernels.Pass) error { return nil }

func (r *runner) Inspect(b kernels.Buffer, rows int) ([]float32, error) {
	return slices.Clone(r.buffers[b].Values[:rows*r.buffers[b].Cols]), nil
}

func (r *runner) Close() { *r = runner{} }

func (r *runner) row(b kernels.Buffer, i int) []float32 { return row(&r.buffers[b], i) }

func row(m *kernels.Dense, i int) []float32 { return m.Values[i*m.Cols:][:m.Cols] }

// each calls task for 0 to n-1, spread over the threads.
func (r *runner) each(n int, task func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(n, r.threads) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				task(i)
			}
		})
	}
	group.Wait()
}
