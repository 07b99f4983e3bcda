package readout

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

var errNotFinite = errors.New("the model gave a score that is not a finite number; its weights or temperatures are damaged")

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func descending(a, b float64) int { return cmp.Compare(b, a) }

func widened(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, value := range x {
		wide[i] = float64(value)
	}
	return wide
}

// ranked gives the indexes of x, from its largest value down.
func ranked(x []float64) []int {
	order := make([]int, len(x))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return descending(x[a], x[b]) })
	return order
}
