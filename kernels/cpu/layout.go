package cpu

import (
	"unsafe"

	"deg/kernels"
)

// Both sides of a product are cut into blocks of 64 inputs, given fixed random signs, and turned by a Hadamard
// matrix. That leaves the product as it was and spreads outliers, so that a block is close to Gaussian.
//
// A block is then scaled to keep the length of each 16 values under a limit. By Cauchy-Schwarz their dot product
// fits 16 bits whatever the data, so AVX2 can add products eight instructions deep before widening, which is
// about 1.6 times as fast as widening each.
//
// The byte multiplier wants one side unsigned, so weights are stored plus 128. The surplus depends on the
// activations alone: sums start from its negation and may wrap on the way. Neighbouring activations are also
// limited in sum, since that one instruction saturates.
const (
	blockSize  = 64
	blockSteps = blockSize / 4 // a step multiplies four inputs
	tileRows   = 6
)

// limits bounds a quantised block: each value, each pair's sum, and the length of each 16 values. The assembly
// takes their inverses.
type limits struct{ value, pair, length float32 }

// Rounding adds at most 2 to a length, and (194+2)·(165+2) < 2¹⁵.
var (
	weightLimits     = limits{value: 1.0 / 127, length: 1.0 / 194}
	activationLimits = limits{value: 1.0 / 127, pair: 1.0 / 127, length: 1.0 / 165}
)

// rowBlock is one block of one row of activations. They are stored as [tile][block][row of the tile].
//
//nolint:unused // the assembly reads the fields
type rowBlock struct {
	steps       [blockSteps]uint32
	halfOffsets [2][2]int16 // what the 16-bit sums start from
	wholeOffset int32       // what a 32-bit sum starts from
	scale       float32
}

// A panel holds the weights of two vectors' worth of columns. Each block is [step][column][4] bytes followed by
// [column][2] copies of a scale from 1 to 255, and the panel ends with a float32 scale for each column.
func (r *routines) panelColumns() int         { return 2 * r.lanes }
func (r *routines) panelBlockBytes() int      { return r.panelColumns() * (blockSize + 2) }
func (r *routines) panelBytes(blocks int) int { return blocks*r.panelBlockBytes() + 4*r.panelColumns() }

type productArgs struct {
	rows            *rowBlock
	panel           *byte
	out             *float32
	sums            *float32 // room for 4·tileRows vectors
	tiles, blocks   int
	outStride       int // in bytes
	epilogue        kernels.Epilogue
	ahead, aheadEnd uintptr // memory to prefetch meanwhile
}

// residual tells the assembly the middle one of the three epilogues.
const residual = kernels.Residual //nolint:unused // see above

// halfArgs and halfJob describe products with float16 memory. Strides and offsets are in bytes.
type halfArgs struct {
	rows, out            *float32
	halves               *uint16
	jobs                 *halfJob // the entry after the last is prefetched
	count                int
	rowStride, outStride int
}

type halfJob struct {
	rows, halves, terms int
	out                 int // negative to carry the sums into the next job
}

// deltaSize is the one DeltaNet head size in use.
const deltaSize = 128

// deltaToken is one token's input to one head. The output replaces v.
type deltaToken struct {
	q, k, v              [deltaSize]float32
	decay, beta, overlap float32
	_                    [13]float32
}

type deltaArgs struct {
	from, to       *float32 // slabs of [key][4 vectors of values]
	tokens         *deltaToken
	count, updates int // the last token need not update the state
	column         int
}

// cast views memory as another type.
func cast[To, From any](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

func roundUp(n, unit int) int  { return divideUp(n, unit) * unit }
func divideUp(n, unit int) int { return (n + unit - 1) / unit }
