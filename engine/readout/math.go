package readout

import (
	"cmp"
	"math"
	"slices"
)

func logSumExp[F float32 | float64](x []F) float64 {
	top, sum := float64(slices.Max(x)), 0.0
	for _, v := range x {
		sum += math.Exp(float64(v) - top)
	}
	return top + math.Log(sum)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func descending(a, b float64) int { return cmp.Compare(b, a) }
