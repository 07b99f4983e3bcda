package reference

import (
	"math"
	"slices"

	"deg/kernels"
)

func dot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func scaled(x []float32, by float32) []float32 {
	y := make([]float32, len(x))
	for i := range x {
		y[i] = x[i] * by
	}
	return y
}

// normed returns a copy of x, normalised if there is a norm.
func normed(x []float32, norm *kernels.Norm) []float32 {
	if norm == nil {
		return slices.Clone(x)
	}
	y := scaled(x, 1/sqrt(dot(x, x)/float32(len(x))+norm.Eps))
	for i := range y {
		y[i] *= norm.Scale[i]
	}
	return y
}

func logSumExp(x []float32) float32 {
	top, sum := slices.Max(x), 0.0
	for _, v := range x {
		sum += math.Exp(float64(v - top))
	}
	return top + float32(math.Log(sum))
}

func exp(x float32) float32     { return float32(math.Exp(float64(x))) }
func sqrt(x float32) float32    { return float32(math.Sqrt(float64(x))) }
func sigmoid(x float32) float32 { return 1 / (1 + exp(-x)) }
func silu(x float32) float32    { return x * sigmoid(x) }

func softplus(x float32) float32 {
	return max(x, 0) + float32(math.Log1p(math.Exp(-math.Abs(float64(x)))))
}
