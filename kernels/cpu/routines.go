package cpu

import "math"

// routines is the assembly of one instruction set. Each n is a positive multiple of lanes.
type routines struct {
	name  string
	lanes int

	// product and halfProduct are indexed by a tile's rows, less one.
	product     [tileRows]func(*productArgs)
	halfProduct [tileRows]func(*halfArgs)
	deltaRule   func(*deltaArgs)
	rotate      func(out, x, factors, scales *float32, blocks int, inverse *limits)
	pack        func(out *rowBlock, x, scales *float32, blocks, stride int, factor float32)

	dot      func(x, y *float32, n int) float32
	largest  func(x *float32, n int) float32
	expSum   func(out, x *float32, n int, shift float32) float32 // out = exp(x + shift); gives the sum
	multiply func(out, x, y *float32, n int, by float32)         // out = by · x ⊙ y
	gate     func(out, x, y *float32, n int, by float32)         // out = by · x ⊙ sigmoid(y)
	turn     func(x, angles *float32, n int)                     // rotary positions; angles is n cosines, n sines
	toHalves func(out *uint16, x *float32, n int)
	convolve func(out, x, weights *float32, n, stride int) // out = silu(Σ x[tap] ⊙ weights[tap])
}

// inverseRMS is the factor by which a norm multiplies x.
func (r *routines) inverseRMS(x []float32, eps float32) float32 {
	return inverseRoot(r.dot(&x[0], &x[0], len(x))/float32(len(x)) + eps)
}

func inverseRoot(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

var minusInfinity = float32(math.Inf(-1))

func filled(n int, value float32) []float32 {
	x := make([]float32, n)
	fill(x, value)
	return x
}

func fill(x []float32, value float32) {
	for i := range x {
		x[i] = value
	}
}
