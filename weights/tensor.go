package weights

import (
	"fmt"
	"io"
	"math"
	"sync"
	"unsafe"

	"github.com/x448/float16"
)

// Tensor is an array in a checkpoint's file, seen as a matrix whose rows are its first dimension. It is read on
// demand and never mapped, so it adds nothing to the process's resident memory.
type Tensor struct {
	Dims []int

	name, dtype   string
	file          io.ReaderAt
	offset, bytes int64
}

// Shape gives the first dimension and the product of the others.
func (t *Tensor) Shape() (rows, cols int) {
	if len(t.Dims) == 0 {
		return 1, 1
	}
	cols = 1
	for _, dim := range t.Dims[1:] {
		cols *= dim
	}
	return t.Dims[0], cols
}

// Values reads the whole tensor.
func (t *Tensor) Values() ([]float32, error) {
	rows, cols := t.Shape()
	values := make([]float32, rows*cols)
	return values, t.ReadRows(values, 0)
}

// readBlock is how many values are read at once: few enough to be widened while still in the L2 cache.
const readBlock = 32 << 10

// ReadRows fills dst with whole rows, starting at row first. It is safe for concurrent use.
func (t *Tensor) ReadRows(dst []float32, first int) error {
	rows, cols := t.Shape()
	if first < 0 || first > rows || len(dst) > (rows-first)*cols {
		return fmt.Errorf("tensor %s: %d values from row %d lie outside its shape %v", t.name, len(dst), first, t.Dims)
	}
	width := valueBytes[t.dtype]
	offset := t.offset + int64(first*cols)*width
	for len(dst) > 0 {
		block := dst[:min(len(dst), readBlock)]
		// The stored values go to the end of the block and are widened in place, so writing never overtakes
		// reading. Like the format, every processor that deg runs on is little-endian.
		stored := reinterpret[byte](block)[int64(len(block))*(4-width):]
		if _, err := t.file.ReadAt(stored, offset); err != nil {
			return fmt.Errorf("reading tensor %s: %w", t.name, err)
		}
		switch t.dtype {
		case "BF16":
			widenBF16(block, reinterpret[uint16](stored))
		case "F16":
			table := f16Table()
			for i, half := range reinterpret[uint16](stored) {
				block[i] = table[half]
			}
		}
		dst, offset = dst[len(block):], offset+int64(len(stored))
	}
	return nil
}

func reinterpret[To, From any](s []From) []To {
	bytes := uintptr(len(s)) * unsafe.Sizeof(s[0])
	if bytes < unsafe.Sizeof(*new(To)) {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), bytes/unsafe.Sizeof(*new(To)))
}

func widenBF16(dst []float32, src []uint16) {
	out, in := reinterpret[[8]uint32](dst), reinterpret[[8]uint16](src)
	for i := range in {
		o, v := &out[i], &in[i]
		o[0], o[1], o[2], o[3] = uint32(v[0])<<16, uint32(v[1])<<16, uint32(v[2])<<16, uint32(v[3])<<16
		o[4], o[5], o[6], o[7] = uint32(v[4])<<16, uint32(v[5])<<16, uint32(v[6])<<16, uint32(v[7])<<16
	}
	for i := 8 * len(in); i < len(src); i++ {
		dst[i] = math.Float32frombits(uint32(src[i]) << 16)
	}
}

var f16Table = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for half := range table {
		table[half] = float16.Frombits(uint16(half)).Float32()
	}
	return &table
})
