package dense

// Matrix is rows of values that lie Stride apart.
type Matrix struct {
	Values             []float32
	Rows, Cols, Stride int
}

// New gives a matrix of zeros.
func New(rows, cols int) Matrix { return Matrix{make([]float32, rows*cols), rows, cols, cols} }

// Of views values as rows of a width.
func Of(values []float32, cols int) Matrix { return Matrix{values, len(values) / cols, cols, cols} }

// Row gives row i.
func (m Matrix) Row(i int) []float32 { return m.Values[i*m.Stride:][:m.Cols:m.Cols] }

// Slice views some of the rows.
func (m Matrix) Slice(from, to int) Matrix {
	return Matrix{m.Values[min(from*m.Stride, len(m.Values)):], to - from, m.Cols, m.Stride}
}

// Columns views some of the columns.
func (m Matrix) Columns(from, to int) Matrix {
	return Matrix{m.Values[min(from, len(m.Values)):], m.Rows, to - from, m.Stride}
}

// Clear sets every value to zero.
func (m Matrix) Clear() {
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// Copy sets m to another matrix of its shape.
func (m Matrix) Copy(from Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), from.Row(i))
	}
}

// Add adds a multiple of another matrix of its shape.
func (m Matrix) Add(other Matrix, by float32) {
	for i := range m.Rows {
		AddScaled(m.Row(i), other.Row(i), by)
	}
}

// Resize changes a matrix's shape, keeping its memory where that is enough. Its values are then undefined.
func (m *Matrix) Resize(rows, cols int) Matrix {
	if cap(m.Values) < rows*cols {
		m.Values = make([]float32, rows*cols*5/4)
	}
	*m = Matrix{m.Values[:rows*cols], rows, cols, cols}
	return *m
}

// Zeros is Resize and then Clear.
func (m *Matrix) Zeros(rows, cols int) Matrix {
	clear(m.Resize(rows, cols).Values)
	return *m
}
