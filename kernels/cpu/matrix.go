package cpu

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"unsafe"

	"deg/kernels"
)

// matrix is quantised weights, as panels. With SwiGLU a panel has one vector of gate columns and one of up columns.
type matrix struct {
	data           []byte
	panels, blocks int
	panelBytes     int
	outputs        int // what a panel adds to a row of the result
}

func (m *matrix) panel(i int) []byte { return m.data[i*m.panelBytes:][:m.panelBytes] }

// signed gives what to multiply inputs by before the Hadamard matrix: the fixed signs, 1/8 to make the rotation
// keep lengths, and the norm's scale if there is one.
func signed(width int, norm *kernels.Norm) []float32 {
	random := rand.NewPCG(0, 0)
	factors := make([]float32, width)
	for i := range factors {
		factors[i] = float32(random.Uint64()>>63)/4 - 0.125
		if norm != nil {
			factors[i] *= norm.Scale[i]
		}
	}
	return factors
}

// table loads a matrix that other operations may share.
func (r *runner) table(w kernels.Weights) (m *matrix, err error) {
	if r.matrices[w] == nil {
		r.matrices[w], err = r.loadMatrix(w)
	}
	return r.matrices[w], err
}

// loadMatrix quantises one matrix, or two with their columns side by side in each panel.
func (r *runner) loadMatrix(parts ...kernels.Weights) (*matrix, error) {
	rows, cols := parts[0].Shape()
	if cols%blockSize != 0 {
		return nil, fmt.Errorf("the CPU kernels need widths that are multiples of %d, and this model has %d", blockSize, cols)
	}
	m := &matrix{blocks: cols / blockSize, outputs: r.panelColumns() / len(parts)}
	m.panels, m.panelBytes = divideUp(rows, m.outputs), r.panelBytes(m.blocks)
	m.data = allocate[byte](&r.memory, m.panels*m.panelBytes)
	signs := signed(cols, nil)

	panelsPerRead := max(1, (32<<10)/(m.outputs*cols))
	failures := make([]error, divideUp(m.panels, panelsPerRead))
	r.pool.each(len(failures), func(w *worker, task int) {
		first := task * panelsPerRead * m.outputs
		values := sized(&w.floats, min(panelsPerRead*m.outputs, rows-first)*cols)
		for side, part := range parts {
			if failures[task] = part.ReadRows(values, first); failures[task] != nil {
				return
			}
			for i := range len(values) / cols {
				panel, column := m.panel((first+i)/m.outputs), side*m.outputs+i%m.outputs
				if !r.storeColumn(w, panel, column, values[i*cols:][:cols], signs) {
					failures[task] = errors.New("the checkpoint has weights that are not finite numbers")
					return
				}
			}
		}
	})
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

const unsignedOffset = 0x80808080

// storeColumn reports whether the weights were finite.
func (r *runner) storeColumn(w *worker, panel []byte, column int, weights, signs []float32) bool {
	n := len(weights) / blockSize
	rotated, scales, blocks := sized(&w.rotated, len(weights)), sized(&w.scales, n), sized(&w.blocks, n)
	r.rotate(&rotated[0], &weights[0], &signs[0], &scales[0], n, &weightLimits)
	var unit float32
	for _, scale := range scales {
		unit = max(unit, scale/254.99)
	}
	columns, stride := r.panelColumns(), r.panelBlockBytes()
	cast[float32](panel[n*stride:])[column] = unit
	for b := range scales {
		multiple := byte(scales[b]/unit) + 1
		scales[b] = float32(multiple) * unit
		cast[uint16](panel[b*stride+columns*blockSize:])[column] = uint16(multiple) * 0x101
	}
	r.pack(&blocks[0], &rotated[0], &scales[0], n, int(unsafe.Sizeof(rowBlock{})), 1)
	for b := range blocks {
		steps := cast[uint32](panel[b*stride:])[column:]
		for step, four := range &blocks[b].steps {
			steps[step*columns] = four ^ unsignedOffset
		}
	}
	return unit+0*r.dot(&rotated[0], &signs[0], len(signs)) <= math.MaxFloat32
}

// loadColumn undoes storeColumn. The Hadamard matrix is its own inverse; the signs come after it here.
func (r *runner) loadColumn(w *worker, weights []float32, m *matrix, index int, signs, ones []float32) {
	panel, column := m.panel(index/m.outputs), index%m.outputs
	columns, stride := r.panelColumns(), r.panelBlockBytes()
	unit := cast[float32](panel[m.blocks*stride:])[column]
	for b := range m.blocks {
		block, out := panel[b*stride:], weights[b*blockSize:][:blockSize]
		scale := unit * float32(block[columns*blockSize+2*column])
		for step := range blockSteps {
			for i, value := range block[4*(step*columns+column):][:4] {
				out[step/8*32+8*i+step%8] = scale * float32(int(value)-128)
			}
		}
	}
	r.rotate(&weights[0], &weights[0], &ones[0], &sized(&w.scales, m.blocks)[0], m.blocks, &weightLimits)
	r.multiply(&weights[0], &weights[0], &signs[0], len(weights), 1)
}

func (r *runner) loadEmbed(op *kernels.Embed) (func(), error) {
	rows, width := op.Table.Shape()
	padded := roundUp(width, blockSize)
	table, err := r.table(widened(op.Table, rows, width, padded))
	out, signs, ones := r.buffers[op.Out], signed(padded, nil), filled(padded, 1)
	return func() {
		r.pool.split(len(r.pass.Tokens), 2, func(w *worker, from, to int) {
			row := sized(&w.rotated, padded)
			for i := from; i < to; i++ {
				r.loadColumn(w, row, table, int(r.pass.Tokens[i]), signs, ones)
				copy(out.row(i), row)
			}
		})
	}, err
}

// widened pads rows with zeros, since nothing limits the width of an embedding that no product reads.
func widened(w kernels.Weights, rows, width, padded int) kernels.Weights {
	if width == padded {
		return w
	}
	return &paddedWeights{w, rows, width, padded}
}

type paddedWeights struct {
	source              kernels.Weights
	rows, width, padded int
}

func (p *paddedWeights) Shape() (rows, cols int) { return p.rows, p.padded }

func (p *paddedWeights) ReadRows(dst []float32, first int) error {
	clear(dst)
	for i := range len(dst) / p.padded {
		if err := p.source.ReadRows(dst[i*p.padded:][:p.width], first+i); err != nil {
			return err
		}
	}
	return nil
}
