package calibrate

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"deg/engine/score"
	"deg/weights"
)

// Decision is a distribution over outcomes, of which at least one is right. One label of a list is a decision of two.
type Decision struct {
	// Mode and Options are what weights.Temperatures.For is asked with. Absence counts as an option.
	Mode    string
	Options int
	// LogProbabilities may be off by a constant, as logits are. An outcome that is ruled out has -Inf.
	LogProbabilities []float64
	Right            []bool
}

// Sizes has the most options of each bucket, with 0 for no bound. They are those of Laya's min_confidence.
var Sizes = []int{2, 5, 10, 0}

// Bucket is the member of Sizes that a decision falls under.
func (d Decision) Bucket() int {
	return Sizes[slices.IndexFunc(Sizes, func(most int) bool { return most == 0 || d.Options <= most })]
}

// Fit gives, for each mode and bucket, the temperature under which the right outcomes are likeliest. A prior holds it
// near 1 where there are few decisions, and a bucket with none gets 1.
func Fit(decisions []Decision) (fitted weights.Temperatures) {
	groups := map[string]map[int][]Decision{}
	for _, d := range decisions {
		if groups[d.Mode] == nil {
			groups[d.Mode] = map[int][]Decision{}
		}
		if !math.IsInf(d.logRight(1, nil), -1) { // no temperature helps an answer that was ruled out
			groups[d.Mode][d.Bucket()] = append(groups[d.Mode][d.Bucket()], d)
		}
	}
	for _, mode := range slices.Sorted(maps.Keys(groups)) {
		for _, most := range Sizes {
			fitted = append(fitted, weights.Temperature{Mode: mode, MostOptions: most, Value: fitOne(groups[mode][most])})
		}
	}
	return trimmed(fitted)
}

// Compose gives the temperatures that do what first and then second do.
func Compose(first, second weights.Temperatures) (both weights.Temperatures) {
	modes := map[string]bool{}
	for _, t := range slices.Concat(first, second) {
		modes[t.Mode] = true
	}
	for _, mode := range slices.Sorted(maps.Keys(modes)) {
		for _, most := range Sizes {
			options := most
			if most == 0 {
				options = math.MaxInt
			}
			both = append(both, weights.Temperature{Mode: mode, MostOptions: most, Value: rounded(first.For(mode, options) * second.For(mode, options))})
		}
	}
	return trimmed(both)
}

// trimmed drops the temperatures of 1 that end a mode's buckets, since 1 is the default.
func trimmed(all weights.Temperatures) weights.Temperatures {
	for i := len(all) - 1; i >= 0; i-- {
		if all[i].Value == 1 && (i == len(all)-1 || all[i+1].Mode != all[i].Mode) {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

func rounded(temperature float64) float64 { return max(1, math.Round(temperature*1e4)) / 1e4 }

// fitOne searches the logarithm of the temperature by golden sections.
func fitOne(decisions []Decision) float64 {
	// The prior on the logarithm is normal. It weighs about as much as 20 ordinary decisions.
	const priorDeviation, reach, precision = 0.4, 4.0, 1e-6
	var scratch []float64
	loss := func(logarithm float64) float64 {
		sum, temperature := logarithm*logarithm/(2*priorDeviation*priorDeviation), math.Exp(logarithm)
		for _, d := range decisions {
			scratch = slices.Grow(scratch[:0], len(d.Right))
			sum -= d.logRight(temperature, scratch)
		}
		return sum
	}
	// The search is between low and high, in either order, and best lies a golden section from low.
	low, high := -reach, reach
	best := high + (low-high)/math.Phi
	for least := loss(best); math.Abs(high-low) > precision; {
		other := low + (high-low)/math.Phi
		if value := loss(other); value < least {
			low, best, least = best, other, value
		} else {
			low, high = other, low
		}
	}
	return rounded(math.Exp(best))
}

func (d Decision) scaled(temperature float64, scratch []float64) []float64 {
	for _, logit := range d.LogProbabilities {
		scratch = append(scratch, logit/temperature)
	}
	return scratch
}

// logRight is the log-probability of all the right outcomes together.
func (d Decision) logRight(temperature float64, scratch []float64) float64 {
	logits := d.scaled(temperature, scratch)
	total := floats.LogSumExp(logits)
	for i := range logits {
		if !d.Right[i] {
			logits[i] = math.Inf(-1)
		}
	}
	return floats.LogSumExp(logits) - total
}

// Forecast gives the likeliest outcome's probability under the temperatures, which may be nil, and whether it is right.
func (d Decision) Forecast(temperatures weights.Temperatures) score.Forecast {
	logits := d.scaled(temperatures.For(d.Mode, d.Options), nil)
	picked := floats.MaxIdx(logits)
	return score.Forecast{Confidence: math.Exp(logits[picked] - floats.LogSumExp(logits)), Right: d.Right[picked]}
}
