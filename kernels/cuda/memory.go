//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/cu"

	"deg/kernels"
)

const (
	narrowBytes, wideBytes = 2, 4
	// Matrix products read whole tiles, so their factors are padded to the largest.
	rowPadding, weightPadding = 128, 256
)

// memory allocates and fills a runner's device memory, or only adds up its size. It keeps its first error and does
// nothing after it.
type memory struct {
	measuring bool
	queue     queue
	bytes     int
	owned     []cu.DevicePtr
	matrices  map[matrixKey]address
	err       error
}

func (m *memory) idle() bool { return m.measuring || m.err != nil }

func (m *memory) reserve(bytes int) address {
	m.bytes += bytes
	if m.idle() || bytes == 0 {
		return 0
	}
	pointer, err := cu.MemAlloc(int64(bytes))
	if err != nil {
		m.err = fmt.Errorf("allocating %d bytes: %w", bytes, err)
		return 0
	}
	m.owned = append(m.owned, pointer)
	return address(pointer)
}

func (m *memory) free() {
	for _, pointer := range m.owned {
		_ = cu.MemFree(pointer) // fails only after a fault, when releasing the context frees it
	}
	m.owned = nil
}

func constant[T any](m *memory, values []T) address {
	data := bytesOf(values)
	to := m.reserve(len(data))
	if to != 0 {
		m.err = m.queue.write(to, data)
	}
	return to
}

// storedRow is where a matrix keeps a row, and pairedRow the same for one whose product is stored in bf16. See
// src/epilogue.cuh.
func storedRow(row int32) int32 { return row&^0xe | row>>1&6 | row&2<<2 }
func pairedRow(row int32) int32 { return row&^0x1e | row>>2&6 | row&6<<2 }

// matrixKey is a matrix as it is stored. If up is set, every 16 rows of w are followed by the same 16 of up.
type matrixKey struct {
	w, up  kernels.Weights
	paired bool
}

func (key matrixKey) order() func(row int32) int32 {
	if key.paired {
		return pairedRow
	}
	return storedRow
}

// narrow rounds to bf16, to nearest even.
func narrow(value float32) uint16 {
	if value != value {
		return 0x7fff
	}
	bits := math.Float32bits(value)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

func widen(value uint16) float32 { return math.Float32frombits(uint32(value) << 16) }

// matrixPitch keeps the rows of any matrix aligned to 16 bytes.
func matrixPitch(columns int) int { return roundUp(columns, 8) }

// matrix stores weights in bf16, once.
func (m *memory) matrix(key matrixKey) address {
	if to, stored := m.matrices[key]; stored {
		return to
	}
	parts, order := []kernels.Weights{key.w}, key.order()
	if key.up != nil {
		parts = append(parts, key.up)
	}
	rows, columns := key.w.Shape()
	pitch, padded := matrixPitch(columns), roundUp(len(parts)*rows, weightPadding)
	to := m.reserve(padded * pitch * narrowBytes)
	if m.matrices == nil {
		m.matrices = map[matrixKey]address{}
	}
	m.matrices[key] = to

	// Bands are converted on all cores, and copied from this thread, which has the context.
	const bandsAtOnce = 32
	var staged []uint16
	for first := 0; first < padded && !m.idle(); first += bandsAtOnce * weightPadding {
		count := min(padded-first, bandsAtOnce*weightPadding)
		if staged == nil {
			staged = make([]uint16, count*pitch)
		}
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for band := 0; band < count; band += weightPadding {
			group.Go(func() error { return convertBand(staged[band*pitch:][:weightPadding*pitch], parts, first+band, order) })
		}
		m.err = errors.Join(group.Wait(), m.queue.write(to+address(first*pitch*narrowBytes), bytesOf(staged[:count*pitch])))
	}
	return to
}

func convertBand(band []uint16, parts []kernels.Weights, first int, order func(int32) int32) error {
	clear(band)
	rows, columns := parts[0].Shape()
	first /= len(parts)
	values := make([]float32, min(weightPadding/len(parts), rows-first)*columns)
	for index, part := range parts {
		if err := part.ReadRows(values, first); err != nil {
			return err
		}
		for row := range len(values) / columns {
			place := (row/16*len(parts)+index)*16 + row%16
			to := band[int(order(int32(place)))*matrixPitch(columns):][:columns]
			for i, value := range values[row*columns:][:columns] {
				to[i] = narrow(value)
			}
		}
	}
	return nil
}
