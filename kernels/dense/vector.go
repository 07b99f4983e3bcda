package dense

import "math"

// vectorPart is how many of n values the assembly takes.
func vectorPart(n int) int {
	if vectorised {
		return n &^ (lanes - 1)
	}
	return 0
}

// Dot is Σ x ⊙ y.
func Dot(x, y []float32) (sum float32) {
	y, n := y[:len(x)], vectorPart(len(x))
	if n > 0 {
		sum = dot(&x[0], &y[0], n)
	}
	for i := n; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// AddScaled is y += by · x.
func AddScaled(y, x []float32, by float32) {
	x, n := x[:len(y)], vectorPart(len(y))
	if n > 0 {
		addScaled(&y[0], &x[0], n, by)
	}
	for i := n; i < len(y); i++ {
		y[i] += by * x[i]
	}
}

// Multiply is out = by · x ⊙ y.
func Multiply(out, x, y []float32, by float32) {
	x, y, n := x[:len(out)], y[:len(out)], vectorPart(len(out))
	if n > 0 {
		multiply(&out[0], &x[0], &y[0], n, by)
	}
	for i := n; i < len(out); i++ {
		out[i] = by * x[i] * y[i]
	}
}

// Scale is out = by · x.
func Scale(out, x []float32, by float32) {
	x, n := x[:len(out)], vectorPart(len(out))
	if n > 0 {
		scale(&out[0], &x[0], n, by)
	}
	for i := n; i < len(out); i++ {
		out[i] = by * x[i]
	}
}

// Softmax replaces logits by their probabilities. Those under e⁻⁴⁰ of the largest are raised to it, since denormal
// numbers are slow.
func Softmax(x []float32) {
	top, n := x[0], vectorPart(len(x))
	for _, value := range x {
		if value > top {
			top = value
		}
	}
	var sum float32
	if n > 0 {
		sum = expSum(&x[0], n, -top)
	}
	for i := n; i < len(x); i++ {
		x[i] = float32(math.Exp(max(-40, float64(x[i]-top))))
		sum += x[i]
	}
	Scale(x, x, 1/sum)
}

// SwiGLU sets out to silu(gate) ⊙ up, and replaces gate and up by the slope of out with respect to each.
func SwiGLU(out, gate, up []float32) {
	gate, up, n := gate[:len(out)], up[:len(out)], vectorPart(len(out))
	if n > 0 {
		swiGLU(&out[0], &gate[0], &up[0], n)
	}
	for i := n; i < len(out); i++ {
		open := Sigmoid(gate[i])
		silu := gate[i] * open
		out[i], gate[i], up[i] = silu*up[i], up[i]*(open+silu-silu*open), silu
	}
}

// Sigmoid is 1 / (1 + e⁻ˣ).
func Sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

// InverseRMS is the factor that gives x a root mean square of 1.
func InverseRMS(x []float32, eps float32) float32 {
	return float32(1 / math.Sqrt(float64(Dot(x, x)/float32(len(x))+eps)))
}

// AddUnnormed adds to dx the gradient of x, given the gradient dy of y = x · InverseRMS(x, eps).
func AddUnnormed(dx, dy, x []float32, eps float32) {
	factor := InverseRMS(x, eps)
	AddScaled(dx, dy, factor)
	AddScaled(dx, x, -Dot(x, dy)*factor*factor*factor/float32(len(x)))
}
