package kernels

// Weights is a matrix of shape [out, in] that a device reads while it loads a program, and then keeps in a form
// of its own. Values are comparable: a table that an Embed and a Readout share is stored once.
type Weights interface {
	Shape() (rows, cols int)
	// ReadRows fills dst with whole rows, starting at row first. It is safe for concurrent use.
	ReadRows(dst []float32, first int) error
}

// Dense is Weights held in memory, row after row.
type Dense struct {
	Cols   int
	Values []float32
}

// Shape implements Weights.
func (d *Dense) Shape() (rows, cols int) { return len(d.Values) / d.Cols, d.Cols }

// ReadRows implements Weights.
func (d *Dense) ReadRows(dst []float32, first int) error {
	copy(dst, d.Values[first*d.Cols:][:len(dst)])
	return nil
}

// Stack joins matrices of one width, top to bottom, so that one product serves several projections.
func Stack(parts ...Weights) Weights { return &stack{parts} }

type stack struct{ parts []Weights }

func (s *stack) Shape() (rows, cols int) {
	for _, part := range s.parts {
		r, c := part.Shape()
		rows, cols = rows+r, c
	}
	return rows, cols
}

func (s *stack) ReadRows(dst []float32, first int) error {
	for _, part := range s.parts {
		rows, cols := part.Shape()
		if n := min(len(dst), (rows-first)*cols); n > 0 {
			if err := part.ReadRows(dst[:n], first); err != nil {
				return err
			}
			dst = dst[n:]
		}
		first = max(0, first-rows)
	}
	return nil
}
