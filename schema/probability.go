package schema

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Probabilities are reported in millionths.
const probabilityUnits = 1e6

// absentKey names absence among a field's probabilities.
const absentKey = "null"

// outcomes counts a decision's options, and absence after them where it is possible.
func (f *Field) outcomes() int {
	if f.MayBeAbsent() && f.Mode != Labels && f.Options != nil {
		return len(f.Options) + 1
	}
	return len(f.Options)
}

func (f *Field) outcomeKey(index int) string {
	if index == len(f.Options) {
		return absentKey
	}
	return f.Options[index].Key
}

func round(probability float64) float64 {
	if !(probability > 0) {
		return 0
	}
	return math.Round(min(probability, 1)*probabilityUnits) / probabilityUnits
}

// roundOutcomes rounds in the order of the keys, so that the schema's order settles no tie.
func (f *Field) roundOutcomes(raw []float64) []float64 {
	order, sorted := make([]int, len(raw)), make([]float64, len(raw))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(f.outcomeKey(a), f.outcomeKey(b)) })
	for place, i := range order {
		sorted[place] = raw[i]
	}
	for place, rounded := range RoundProbabilities(sorted) {
		sorted[order[place]] = rounded
	}
	return sorted
}

// AppendProbability writes a probability that has been rounded, as strconv would but in a fraction of the time.
func AppendProbability(out []byte, probability float64) []byte {
	units := int64(probability*probabilityUnits + 0.5)
	if units%probabilityUnits == 0 {
		return strconv.AppendInt(out, units/probabilityUnits, 10)
	}
	point := len(out) + 1
	out = strconv.AppendInt(append(out, '0'), probabilityUnits+units, 10) // its leading 1 keeps the zeros after it
	out[point] = '.'
	return bytes.TrimRight(out, "0")
}

// RoundProbabilities scales a distribution to six decimals that sum to 1, by largest remainder. An outcome that
// was the only most probable one stays so.
func RoundProbabilities(probabilities []float64) []float64 {
	total := 0.0
	for _, p := range probabilities {
		total += p
	}
	units := make([]float64, len(probabilities))
	if !(total > 0) || math.IsInf(total, 0) {
		return units
	}
	order := make([]int, len(units))
	remainders := make([]float64, len(units))
	left := probabilityUnits
	for i, p := range probabilities {
		units[i], remainders[i] = math.Modf(p / total * probabilityUnits)
		order[i], left = i, left-units[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:min(max(int(left), 0), len(order))] {
		units[i]++
	}
	best := slices.Index(probabilities, slices.Max(probabilities))
	if countFunc(probabilities, func(p float64) bool { return p == probabilities[best] }) == 1 {
		for i := range units {
			if i != best && units[i] >= units[best] {
				units[i]--
				units[best]++
			}
		}
	}
	for i := range units {
		units[i] /= probabilityUnits
	}
	return units
}
