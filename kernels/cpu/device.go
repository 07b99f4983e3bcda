package cpu

import (
	"fmt"
	"slices"

	"deg/kernels"
	"deg/kernels/dense"
)

// Device is the CPU with one instruction set.
type Device struct {
	routines *routines
	threads  int
}

// Devices lists the instruction sets that this CPU has kernels for, fastest first. It may be empty.
func Devices(threads int) []Device {
	var devices []Device
	for _, set := range supported() {
		devices = append(devices, Device{set, threads})
	}
	return devices
}

// Set names the instruction set: "avx2", "avx512" or "neon".
func (d Device) Set() string { return d.routines.name }

// Halves shares the threads between two devices, if there are several.
func (d Device) Halves() []kernels.Device {
	if d.threads < 2 {
		return []kernels.Device{d}
	}
	return []kernels.Device{Device{d.routines, d.threads - d.threads/2}, Device{d.routines, d.threads / 2}}
}

// Name implements kernels.Device.
func (d Device) Name() string { return fmt.Sprintf("cpu (%s, threads: %d)", d.Set(), d.threads) }

// Tolerance implements kernels.Device. Rounding to int8 costs about 0.012, and SwiGLU multiplies two such results.
func (Device) Tolerance() float64 { return 0.03 }

// Suggest implements kernels.Device. Passes gain little past a few dozen rows a thread.
func (d Device) Suggest(*kernels.Program) kernels.Capacity {
	rows := min(1024, max(256, roundUp(32*d.threads, kernels.Cell)))
	return kernels.Capacity{
		Rows: rows, Nodes: 1 << 13, Reads: 2 * rows, Listed: 1 << 18, Masks: 64,
		Slots: 5 << 14, Traces: 1 << 10, States: 48, InFlight: 1,
	}
}

// runner is a loaded program.
type runner struct {
	*routines
	capacity kernels.Capacity
	pool     *pool
	memory   arena
	buffers  []buffer
	matrices map[kernels.Weights]*matrix
	steps    []func() // follows the program's Ops
	narrowAt int      // the step before which narrow runs
	narrow   func()

	featureWidth int
	attentions   map[*kernels.Attention]*attention
	deltaNets    map[*kernels.DeltaNet]*deltaNet

	quantised []rowBlock // the input of the current product
	cache     kvCache
	recurrent recurrentStore

	pass  *kernels.Pass
	rows  int     // in the buffers
	moved []int32 // where each of the pass's rows is in the buffers
	fault error

	adapters []int32 // of each row in the buffers
	adapted  []span
}

// buffer is an activation matrix whose rows have room for a whole last panel.
type buffer struct {
	values        []float32
	width, stride int
}

func (b buffer) row(i int) []float32 { return b.values[i*b.stride:][:b.width] }

func (b buffer) matrix(rows int) dense.Matrix {
	return dense.Matrix{Values: b.values, Rows: rows, Cols: b.width, Stride: b.stride}
}

func (r *runner) newBuffer(rows, width int) buffer {
	// The extra cache line keeps a tile's rows out of each other's cache sets.
	stride := roundUp(width, r.panelColumns()) + 16
	return buffer{allocate[float32](&r.memory, rows*stride), width, stride}
}

// worker is one thread's scratch memory.
type worker struct {
	productArgs productArgs
	halfArgs    halfArgs
	deltaArgs   deltaArgs

	floats, rotated, scales []float32
	halves                  []uint16
	blocks                  []rowBlock
	jobs                    []halfJob
	tokens                  []deltaToken
	states                  []*headState
}

// sized returns n elements of scratch memory, growing it the first time that so many are needed.
func sized[T any](scratch *[]T, n int) []T {
	if len(*scratch) < n {
		*scratch = make([]T, n+n/4)
	}
	return (*scratch)[:n]
}

// Load implements kernels.Device.
func (d Device) Load(p *kernels.Program, c kernels.Capacity) (_ kernels.Runner, err error) {
	r := &runner{
		routines: d.routines, capacity: c, pool: newPool(d.threads), matrices: map[kernels.Weights]*matrix{}, featureWidth: p.FeatureWidth(),
		attentions: map[*kernels.Attention]*attention{}, deltaNets: map[*kernels.DeltaNet]*deltaNet{},
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	defer catchShortage(&err)
	for _, w := range r.pool.workers {
		w.productArgs.sums = &allocate[float32](&r.memory, 4*tileRows*r.lanes)[0]
	}
	for _, width := range p.Widths {
		r.buffers = append(r.buffers, r.newBuffer(c.Rows, width))
	}
	r.quantised = allocate[rowBlock](&r.memory, roundUp(max(c.Rows, c.Reads), tileRows)*(slices.Max(p.Widths)/blockSize))
	if r.narrowAt = rowsIndependentFrom(p); r.narrowAt != kernels.None {
		r.narrow = r.narrowing(p.Ops[r.narrowAt:])
	}
	for _, op := range p.Ops {
		step, err := r.load(op)
		if err != nil {
			return nil, err
		}
		r.steps = append(r.steps, step)
	}
	r.cache.allocate(r)
	r.recurrent.allocate(r)
	for _, w := range r.pool.workers {
		w.floats = nil // loading needs far more than a pass
	}
	return r, nil
}

func (r *runner) load(op kernels.Op) (func(), error) {
	switch op := op.(type) {
	case *kernels.Embed:
		return r.loadEmbed(op)
	case *kernels.Project:
		return r.loadProject(op)
	case *kernels.Attention:
		return r.loadAttention(op)
	case *kernels.DeltaNet:
		return r.loadDeltaNet(op)
	case *kernels.Tap:
		return func() { r.tap(op) }, nil
	case *kernels.Readout:
		return r.loadReadout(op)
	}
	return nil, fmt.Errorf("cpu: unknown operation %T", op)
}

func (r *runner) tap(op *kernels.Tap) {
	for i, row := range r.pass.Tapped {
		copy(r.pass.Features[i*r.featureWidth+op.At:], r.buffers[op.In].row(int(row)))
	}
}

func (r *runner) Start(p *kernels.Pass) {
	defer r.catchFault()
	r.begin(p)
	for i, step := range r.steps {
		if i == r.narrowAt {
			r.narrow()
		}
		step()
	}
}

func (r *runner) catchFault() {
	if fault := recover(); fault != nil {
		r.fault = fmt.Errorf("cpu kernels: %v", fault)
	}
}

func (r *runner) begin(p *kernels.Pass) {
	r.pass, r.rows = p, len(p.Tokens)
	for i := range sized(&r.moved, r.rows) {
		r.moved[i] = int32(i)
	}
	adapters := sized(&r.adapters, r.rows)
	for _, node := range p.Nodes {
		for t := int32(0); node.Live() && t < node.Len; t++ {
			adapters[node.Row+t] = node.Adapter
		}
	}
	r.cache.prepare(r)
	r.recurrent.prepare(p)
}

func (r *runner) Wait(*kernels.Pass) error { return r.fault }

func (r *runner) Inspect(b kernels.Buffer, rows int) ([]float32, error) {
	var values []float32
	for i := range rows {
		values = append(values, r.buffers[b].row(i)...)
	}
	return values, nil
}

func (r *runner) Close() {
	r.pool.close()
	r.memory.release()
}
