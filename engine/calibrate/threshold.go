package calibrate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mathext"

	"deg/engine/score"
)

// risk is the chance, over samples, that a threshold which is said to meet its budget does not.
const risk = 0.05

// Threshold is a min_confidence, and what it does to the answers that it was found on.
type Threshold struct {
	// Met says that Bound is within the budget. If not, this is the threshold with the lowest Bound.
	Met           bool    `json:"met"`
	MinConfidence float64 `json:"min_confidence"`
	// Automated is the share of the answers that reach it, and Error the share of those that are wrong.
	Automated float64 `json:"automated"`
	Error     float64 `json:"error"`
	// Bound is a share of wrong answers that new data of the same kind stays under, with 95% confidence.
	Bound float64 `json:"bound"`
}

// ThresholdFor finds the threshold that automates most while the share of wrong answers among those stays within a
// budget, on new data too. The best threshold in the sample would not: it is picked for its luck. So it tries only
// those that keep 5%, 10%, ... 100% of the answers, and holds each to a Clopper-Pearson bound at its share of the
// risk. Answers count as independent.
func ThresholdFor(forecasts []score.Forecast, budget float64) Threshold {
	const steps = 20
	sorted := slices.SortedFunc(slices.Values(forecasts), func(a, b score.Forecast) int { return cmp.Compare(b.Confidence, a.Confidence) })
	reaching := func(floor float64) int {
		return sort.Search(len(sorted), func(i int) bool { return sorted[i].Confidence < floor })
	}
	var floors []float64
	for step := 1; step <= steps && len(sorted) > 0; step++ {
		// The engine compares in millionths.
		floor := math.Floor(sorted[(len(sorted)*step-1)/steps].Confidence*1e6) / 1e6
		// One that would fail with no mistake at all is not worth a share of the risk.
		if step == steps || reaching(floor) >= FewestAnswers(budget) {
			floors = append(floors, floor)
		}
	}
	floors = slices.Compact(floors)
	best := Threshold{Bound: 1}
	for _, floor := range floors {
		kept, wrong := reaching(floor), 0
		for _, f := range sorted[:kept] {
			if !f.Right {
				wrong++
			}
		}
		bound := upperBound(wrong, kept, risk/float64(len(floors)))
		if met := bound <= budget; met || !best.Met && bound <= best.Bound {
			best = Threshold{met, floor, float64(kept) / float64(len(sorted)), float64(wrong) / float64(max(1, kept)), bound}
		}
	}
	return best
}

// FewestAnswers is how many answers, all right, it takes to show that a budget is met.
func FewestAnswers(budget float64) int { return int(math.Ceil(math.Log(risk) / math.Log1p(-budget))) }

func upperBound(wrong, count int, risk float64) float64 {
	if wrong == count {
		return 1
	}
	return mathext.InvRegIncBeta(float64(wrong+1), float64(count-wrong), 1-risk)
}
