package dense

import "fmt"

const (
	lanes = 8
	// A tile of sums is up to tileRows by panelCols, over panelTerms terms at a time.
	tileRows, panelCols, panelTerms = 6, 16, 256
	// A tile of dot products is dotRows by dotCols.
	dotRows, dotCols = 3, 4
)

func checkShapes(c Matrix, rows, cols, terms, otherTerms int) (empty bool) {
	if c.Rows != rows || c.Cols != cols || terms != otherTerms {
		panic(fmt.Sprintf("dense: %d×%d times %d×%d is not %d×%d", rows, terms, otherTerms, cols, c.Rows, c.Cols))
	}
	return rows == 0 || cols == 0 || terms == 0
}

// AddProduct is c += a b.
func AddProduct(c, a, b Matrix) {
	if !checkShapes(c, a.Rows, b.Cols, a.Cols, b.Rows) {
		addProduct(c, a.Values, a.Stride, 1, b)
	}
}

// AddTransposedProduct is c += aᵀ b.
func AddTransposedProduct(c, a, b Matrix) {
	if !checkShapes(c, a.Cols, b.Cols, a.Rows, b.Rows) {
		addProduct(c, a.Values, 1, a.Stride, b)
	}
}

func addProduct(c Matrix, a []float32, rowStep, termStep int, b Matrix) {
	whole := 0
	if vectorised {
		whole = c.Cols &^ (panelCols - 1)
	}
	_, _, _ = a[(c.Rows-1)*rowStep+(b.Rows-1)*termStep], b.Row(b.Rows-1), c.Row(c.Rows-1)
	for first := 0; first < b.Rows && whole > 0; first += panelTerms {
		terms := b.Slice(first, min(b.Rows, first+panelTerms)).Columns(0, whole)
		if c.Rows > 4*tileRows && terms.Rows > 2*panelCols {
			addPacked(c, a[first*termStep:], rowStep, termStep, terms)
		} else {
			addPanels(c, a[first*termStep:], rowStep, termStep, terms)
		}
	}
	for i := 0; i < c.Rows && whole < c.Cols; i++ {
		for k := range b.Rows {
			AddScaled(c.Row(i)[whole:], b.Row(k)[whole:], a[i*rowStep+k*termStep])
		}
	}
}

// addPacked copies each panel first, since the rows of a wide matrix would evict each other from the cache.
func addPacked(c Matrix, a []float32, rowStep, termStep int, b Matrix) {
	var panel [panelTerms * panelCols]float32
	for col := 0; col < b.Cols; col += panelCols {
		for k := range b.Rows {
			*(*[panelCols]float32)(panel[k*panelCols:]) = [panelCols]float32(b.Values[k*b.Stride+col:])
		}
		addPanels(c.Columns(col, col+panelCols), a, rowStep, termStep, Matrix{panel[:], b.Rows, panelCols, panelCols})
	}
}

func addPanels(c Matrix, a []float32, rowStep, termStep int, b Matrix) {
	args := tileArgs{b: &b.Values[0], rowStep: 4 * rowStep, termStep: 4 * termStep, bStride: 4 * b.Stride, cStride: 4 * c.Stride, terms: b.Rows, cols: b.Cols}
	for i := 0; i < c.Rows; {
		args.a, args.c = &a[i*rowStep], &c.Values[i*c.Stride]
		switch left := c.Rows - i; {
		case left >= 6:
			addTiles6(&args)
			i += 6
		case left >= 4:
			addTiles4(&args)
			i += 4
		case left >= 2:
			addTiles2(&args)
			i += 2
		default:
			addTiles1(&args)
			i++
		}
	}
}

// tileArgs and dotArgs have their strides in bytes.
type tileArgs struct {
	a, b, c                                          *float32
	rowStep, termStep, bStride, cStride, terms, cols int
}

type dotArgs struct {
	a, c                 [dotRows]*float32
	b                    *float32
	bStride, terms, cols int
}

// AddDots is c += a bᵀ.
func AddDots(c, a, b Matrix) {
	if checkShapes(c, a.Rows, b.Rows, a.Cols, b.Cols) {
		return
	}
	whole := 0
	if vectorised && a.Cols%lanes == 0 {
		whole = b.Rows &^ (dotCols - 1)
	}
	_ = b.Row(b.Rows - 1)
	const mostCols = 256
	var unused [mostCols]float32                                    // takes the sums of a last tile's spare rows
	block := min(mostCols, max(1, (48<<10)/a.Cols/dotCols)*dotCols) // keeps b's part in the second-level cache
	for col := 0; col < whole; col += block {
		args := dotArgs{b: &b.Values[col*b.Stride], bStride: 4 * b.Stride, terms: a.Cols, cols: min(block, whole-col)}
		for i := 0; i < a.Rows; i += dotRows {
			for r := range dotRows {
				if args.a[r], args.c[r] = &a.Row(i)[0], &unused[0]; i+r < a.Rows {
					args.a[r], args.c[r] = &a.Row(i + r)[0], &c.Row(i + r)[col]
				}
			}
			addDotTiles(&args)
		}
	}
	for i := 0; i < a.Rows && whole < b.Rows; i++ {
		for j := whole; j < b.Rows; j++ {
			c.Row(i)[j] += Dot(a.Row(i), b.Row(j))
		}
	}
}
