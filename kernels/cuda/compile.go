//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"deg/kernels"
)

// bucket is all that a graph's launches depend on.
type bucket struct {
	rows int
	// trunks says that DeltaNet has trunks to run ahead on.
	trunks bool
}

// bucketRows rounds a row count up by less than a quarter, or to the next 64. Blocks past the real count return at
// once, so the rounding costs only the choice of tile.
func bucketRows(rows int) int {
	size := 16
	for size < rows {
		size *= 2
	}
	return min(size, roundUp(rows, max(kernels.Cell, size/8)))
}

// step gives one launch for a bucket, or one without a kernel if there is nothing to do.
type step func(bucket) launch

// compiled is a program as launches over device memory.
type compiled struct {
	device   *Device
	memory   *memory
	capacity kernels.Capacity
	limits   limits
	pass     address // the upload
	buffers  []buffer
	steps    []step
	products []*product
	readout  readout
	features address
	backward *backward // nil unless the program learns
	scratch  map[scratchKey]address
	err      error
}

// buffer is a kernels.Buffer: float32 if residuals add to it, and otherwise bf16.
type buffer struct {
	values       address
	width, pitch int
	wide         bool
}

type scratchKey struct {
	role  string
	bytes int
}

// supported names the first operation whose shape the kernels lack.
func supported(p *kernels.Program) error {
	for _, op := range p.Ops {
		switch op := op.(type) {
		case *kernels.Project:
			if p.Widths[op.In]%64 != 0 || p.Widths[op.Out]%8 != 0 || op.In == op.Out {
				return fmt.Errorf("a projection from %d to %d values needs two buffers, in multiples of 64 and 8", p.Widths[op.In], p.Widths[op.Out])
			}
		case *kernels.Attention:
			if !slices.Contains([]int{64, 128, 256}, op.HeadSize) || op.Rotated%(op.HeadSize/16) != 0 || op.Heads/op.KVHeads > C.kQueryTile {
				return fmt.Errorf("attention with %d/%d heads of %d, %d of them rotated, is not supported: the kernels have heads of 64, 128 and 256",
					op.Heads, op.KVHeads, op.HeadSize, op.Rotated)
			}
		case *kernels.DeltaNet:
			if op.HeadSize != C.kDeltaHead {
				return fmt.Errorf("DeltaNet heads of %d are not supported: the kernels have heads of %d", op.HeadSize, C.kDeltaHead)
			}
		case *kernels.Tap:
			if p.Widths[op.In]%8 != 0 || op.At%8 != 0 {
				return fmt.Errorf("a tap of %d values from column %d on needs multiples of 8", p.Widths[op.In], op.At)
			}
		case *kernels.Readout:
			if p.Widths[op.In]%64 != 0 {
				return fmt.Errorf("a readout from %d values needs a multiple of 64", p.Widths[op.In])
			}
		}
	}
	return nil
}

func compile(d *Device, m *memory, p *kernels.Program, capacity kernels.Capacity, learns bool) (*compiled, error) {
	c := &compiled{device: d, memory: m, capacity: capacity, limits: limitsOf(p, capacity), scratch: map[scratchKey]address{}}
	c.pass, c.features = m.reserve(c.limits.uploadBytes()), m.reserve(c.limits.featureBytes(capacity.Rows))
	for b, width := range p.Widths {
		wide := slices.ContainsFunc(p.Ops, func(op kernels.Op) bool {
			project, ok := op.(*kernels.Project)
			return ok && project.Epilogue == kernels.Residual && project.Out == kernels.Buffer(b)
		})
		made := buffer{width: width, pitch: bufferPitch(width), wide: wide}
		made.values = m.reserve(c.paddedRows() * made.rowBytes())
		c.buffers = append(c.buffers, made)
	}
	records, first := make([]record, len(p.Ops)), firstAdapted(p)
	for i, op := range p.Ops {
		if learns && i >= first {
			c.keep(op, &records[i])
		}
		switch op := op.(type) {
		case *kernels.Embed:
			c.embed(op)
		case *kernels.Project:
			c.project(op, stages(neighbour(p, i, -1), op), neighbour(p, i, 1), &records[i])
		case *kernels.Attention:
			records[i].attention = c.attention(op)
		case *kernels.DeltaNet:
			records[i].delta = c.deltaNet(op)
		case *kernels.Tap:
			c.steps = append(c.steps, c.stage(c.tapped(op), c.buffers[op.In], nil, tappedList, true))
		case *kernels.Readout:
			c.compileReadout(op)
		}
	}
	if learns {
		c.backward = compileBackward(c, p, records)
		c.err = c.backward.err
	}
	return c, errors.Join(c.err, m.err)
}

// neighbour gives the operation before or after another, or nil. It looks past taps, which must change no bits.
func neighbour(p *kernels.Program, i, direction int) kernels.Op {
	for i += direction; i >= 0 && i < len(p.Ops); i += direction {
		if _, taps := p.Ops[i].(*kernels.Tap); !taps {
			return p.Ops[i]
		}
	}
	return nil
}

// tapped is a tap's columns of the features.
func (c *compiled) tapped(op *kernels.Tap) buffer {
	return buffer{values: c.features + address(op.At*wideBytes), width: c.buffers[op.In].width, pitch: c.limits.featureWidth, wide: true}
}

// bufferPitch lets a buffer be the left factor of a product.
func bufferPitch(width int) int { return roundUp(width, 64) }

func (b buffer) rowBytes() int {
	if b.wide {
		return b.pitch * wideBytes
	}
	return b.pitch * narrowBytes
}

func (b buffer) narrowed() buffer {
	b.wide = false
	return b
}

func (c *compiled) paddedRows() int { return roundUp(c.capacity.Rows, rowPadding) }

func (c *compiled) launches(b bucket) []launch {
	var launches []launch
	for _, step := range c.steps {
		if l := step(b); l.kernel != nil {
			launches = append(launches, l)
		}
	}
	return launches
}

func (c *compiled) kernel(file, name string) *kernel {
	k, err := c.device.kernel(file, name)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return &kernel{}
	}
	return k
}

// shared gives memory that all operations use for one role.
func (c *compiled) shared(role string, bytes int) address {
	key := scratchKey{role, bytes}
	if _, found := c.scratch[key]; !found {
		c.scratch[key] = c.memory.reserve(bytes)
	}
	return c.scratch[key]
}

func (c *compiled) narrowScratch(role string, like buffer) buffer {
	like = like.narrowed()
	like.values = c.shared(role, c.paddedRows()*like.rowBytes())
	return like
}

func (c *compiled) norm(n *kernels.Norm) (scale address, eps C.float) {
	if n == nil {
		return 0, 0
	}
	return constant(c.memory, n.Scale), C.float(n.Eps)
}

func flag(set bool) C.int32_t {
	if set {
		return 1
	}
	return 0
}

// Where the lists that count or name rows are in the upload.
const (
	tableRowsList = address(unsafe.Offsetof(C.PassIndex{}.tableRows))
	readRowsList  = address(unsafe.Offsetof(C.PassIndex{}.readRows))
	tappedList    = address(unsafe.Offsetof(C.PassIndex{}.tapped))
)

// stage copies as many rows as a list counts: the first ones, or if gather is set, those that it names.
func (c *compiled) stage(to, from buffer, norm *kernels.Norm, list address, gather bool) step {
	k := c.kernel("stage", "stage")
	params := C.StageParams{
		pass: c.pass, rows: c.pass + list, gather: flag(gather), width: C.int32_t(matrixPitch(to.width)),
		in: from.values, inPitch: C.int32_t(from.pitch), inWide: flag(from.wide),
		out: to.values, outPitch: C.int32_t(to.pitch), outWide: flag(to.wide),
	}
	params.scale, params.eps = c.norm(norm)
	label := fmt.Sprintf("%d wide", to.width)
	return func(b bucket) launch { return newLaunch(label, k, k.warpBlocks(b.rows), params) }
}

// narrowInput gives a buffer's rows in bf16, normalised if there is a norm.
func (c *compiled) narrowInput(b buffer, norm *kernels.Norm) buffer {
	if !b.wide && norm == nil {
		return b
	}
	staged := c.narrowScratch("input", b)
	c.steps = append(c.steps, c.stage(staged, b, norm, tableRowsList, false))
	return staged
}

// narrowOutput gives a place for bf16 rows, and a function to call after the steps that write them.
func (c *compiled) narrowOutput(b kernels.Buffer) (buffer, func()) {
	if !c.buffers[b].wide {
		return c.buffers[b], func() {}
	}
	staged := c.narrowScratch("output", c.buffers[b])
	return staged, func() { c.steps = append(c.steps, c.stage(c.buffers[b], staged, nil, tableRowsList, false)) }
}

func (c *compiled) embed(op *kernels.Embed) {
	out := c.buffers[op.Out]
	table := buffer{values: c.memory.matrix(matrixKey{w: op.Table}), pitch: matrixPitch(out.width)}
	c.steps = append(c.steps, c.stage(out, table, nil, tableRowsList, true))
}

func (c *compiled) attention(op *kernels.Attention) C.AttentionParams {
	in := c.narrowInput(c.buffers[op.In], nil)
	out, finish := c.narrowOutput(op.Out)
	defer finish()
	turns := make([]uint64, op.Rotated/2)
	for i := range turns {
		turns[i] = uint64(math.Ldexp(math.Pow(op.Theta, -2*float64(i)/float64(op.Rotated))/(2*math.Pi), 64))
	}
	storeBytes := c.capacity.Slots * op.KVHeads * op.HeadSize * narrowBytes
	params := C.AttentionParams{
		pass: c.pass, in: in.values, inPitch: C.int32_t(in.pitch), out: out.values, outPitch: C.int32_t(out.pitch),
		queries: c.shared("queries", c.capacity.Rows*op.Heads*op.HeadSize*narrowBytes),
		keys:    c.memory.reserve(storeBytes), values: c.memory.reserve(storeBytes), turns: constant(c.memory, turns),
		heads: C.int32_t(op.Heads), kvHeads: C.int32_t(op.KVHeads), rotated: C.int32_t(op.Rotated), gated: flag(op.Gated),
		scoreScale: C.float(math.Log2E / math.Sqrt(float64(op.HeadSize))),
	}
	params.queryScale, params.queryEps = c.norm(op.QueryNorm)
	params.keyScale, params.keyEps = c.norm(op.KeyNorm)

	attend := c.kernel(c.device.variant.attention(op.HeadSize))
	label := attentionLabel(op)
	c.steps = append(c.steps, c.rotate(op, params), func(b bucket) launch {
		// A block for each tile lets the hardware balance them. Unrelated short paths have a tile each.
		tiles := max(divideUp(b.rows, c.limits.tileTokens)*5/4, min(b.rows, attend.resident/op.KVHeads))
		return newLaunch(label, attend, c.device.loopingGrid(tiles*op.KVHeads), params)
	})
	return params
}

func attentionLabel(op *kernels.Attention) string {
	return fmt.Sprintf("%d/%d × %d", op.Heads, op.KVHeads, op.HeadSize)
}

func (c *compiled) rotate(op *kernels.Attention, params C.AttentionParams) step {
	k, label := c.kernel("rotate", fmt.Sprint("rotate_", op.HeadSize)), attentionLabel(op)
	return func(b bucket) launch {
		return newLaunch(label, k, k.warpBlocks(b.rows*(op.Heads+2*op.KVHeads)), params)
	}
}

func (c *compiled) deltaNet(op *kernels.DeltaNet) C.DeltaParams {
	in := c.narrowInput(c.buffers[op.In], nil)
	out, finish := c.narrowOutput(op.Out)
	defer finish()
	prepare, advance := c.kernel("delta_trunk", "delta_prepare"), c.kernel("delta_trunk", "delta_advance")
	chains := c.kernel("delta_chains", "delta_chains")
	rates := make([]float32, op.ValueHeads)
	for head, aLog := range op.ALog {
		rates[head] = float32(math.Exp(float64(aLog)) * math.Log2E)
	}
	const headBytes = C.kDeltaHead * C.kDeltaHead * wideBytes
	params := C.DeltaParams{
		pass: c.pass, in: in.values, inPitch: C.int32_t(in.pitch), out: out.values, outPitch: C.int32_t(out.pitch),
		kept:        c.memory.reserve((c.capacity.Traces + C.kWindow*c.capacity.States) * in.rowBytes()),
		states:      c.memory.reserve(c.capacity.States * op.ValueHeads * headBytes),
		checkpoints: c.shared("checkpoints", c.limits.trunkSteps*op.ValueHeads*headBytes),
		prepared:    c.shared("prepared", c.limits.trunkSteps*op.ValueHeads*C.kPreparedBytes),
		carried:     c.shared("carried", chains.resident*headBytes),
		conv:        constant(c.memory, op.Conv), decayRate: constant(c.memory, rates), dtBias: constant(c.memory, op.DtBias),
		keyHeads: C.int32_t(op.KeyHeads), valueHeads: C.int32_t(op.ValueHeads), l2Eps: kernels.L2Eps,
	}
	params.scale, params.eps = c.norm(&op.Norm)

	label := fmt.Sprintf("%d/%d × %d", op.KeyHeads, op.ValueHeads, op.HeadSize)
	for _, k := range []*kernel{prepare, advance, chains} {
		c.steps = append(c.steps, func(b bucket) launch {
			if k != chains && !b.trunks {
				return launch{}
			}
			return newLaunch(label, k, c.device.loopingGrid(k.resident), params)
		})
	}
	return params
}
