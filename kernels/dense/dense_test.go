package dense

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(random *rand.Rand, rows, cols int) Matrix {
	m := New(rows, cols+3)
	for i := range m.Values {
		m.Values[i] = float32(random.NormFloat64())
	}
	return m.Columns(1, cols+1)
}

func transposed(m Matrix) Matrix {
	t := New(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			t.Row(j)[i] = value
		}
	}
	return t
}

func TestProducts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{1, 2, 3, 5, 7, 8, 16, 31, 48, 67, 304}
	for name, add := range map[string]func(c, a, b Matrix){
		"plain":      AddProduct,
		"transposed": func(c, a, b Matrix) { AddTransposedProduct(c, transposed(a), b) },
		"dots":       func(c, a, b Matrix) { AddDots(c, a, transposed(b)) },
	} {
		for range 150 {
			rows, terms, cols := sizes[random.IntN(len(sizes)-1)], sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))]
			a, b, c := noise(random, rows, terms), noise(random, terms, cols), noise(random, rows, cols)
			before := c
			before.Values = slices.Clone(c.Values)
			add(c, a, b)
			for i := range rows {
				for j := range cols {
					want := float64(before.Row(i)[j])
					for k := range terms {
						want += float64(a.Row(i)[k]) * float64(b.Row(k)[j])
					}
					if got := float64(c.Row(i)[j]); !(math.Abs(got-want) < 1e-3) {
						t.Fatalf("%s %d×%d×%d at %d,%d: %g, want %g", name, rows, terms, cols, i, j, got, want)
					}
				}
				add(before.Slice(i, i+1), a.Slice(i, i+1), b)
			}
			if !slices.Equal(before.Values, c.Values) {
				t.Fatalf("%s %d×%d×%d: a row alone gets other bits", name, rows, terms, cols)
			}
		}
	}
}

func TestVectors(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	silu := func(x float64) float64 { return x / (1 + math.Exp(-x)) }
	for _, size := range []struct {
		n      int
		spread float32
	}{{1, 4}, {8, 4}, {29, 4}, {67, 1}, {40, 60}} {
		n := size.n
		m := noise(random, 2, n)
		x, y := m.Row(0), m.Row(1)
		Scale(x, x, size.spread)
		soft, out, gate, up, sum, product := slices.Clone(x), make([]float32, n), slices.Clone(x), slices.Clone(y), slices.Clone(y), make([]float32, n)
		Softmax(soft)
		SwiGLU(out, gate, up)
		AddScaled(sum, x, 3)
		Multiply(product, x, y, 2)
		total, dot := 0.0, 0.0
		for i, value := range x {
			total, dot = total+math.Exp(float64(value)), dot+float64(value)*float64(y[i])
		}
		if got := Dot(x, y); !(math.Abs(float64(got)-dot) < 1e-3) {
			t.Errorf("the dot product of %d values is %g, want %g", n, got, dot)
		}
		for i := range n {
			a, b := float64(x[i]), float64(y[i])
			want := []float64{math.Exp(a) / total, silu(a) * b, b * (silu(a+1e-5) - silu(a-1e-5)) / 2e-5, silu(a), b + 3*a, 2 * a * b}
			for k, got := range []float32{soft[i], out[i], gate[i], up[i], sum[i], product[i]} {
				if !(math.Abs(float64(got)-want[k]) < 2e-5*(1+math.Abs(want[k]))) {
					t.Errorf("result %d of value %d of %d: %g, want %g", k, i, n, got, want[k])
				}
			}
		}
	}
}
