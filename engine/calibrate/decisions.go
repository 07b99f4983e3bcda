package calibrate

import (
	"math"
	"slices"

	"deg/engine/score"
	"deg/schema"
)

// Of gives one decision for a choice, one for each option of a list of labels, and none for other fields.
func Of(entry schema.Entry, gold score.Field) (decisions []Decision) {
	// Below this a probability has underflowed, and its outcome was not ruled out.
	logarithm := func(p float64) float64 { return math.Log(max(p, 1e-300)) }
	f := entry.Field
	whole := Decision{Mode: string(f.Mode), Options: len(entry.Unrounded)}
	for i, p := range entry.Unrounded {
		value := "null"
		if i < len(f.Options) {
			value = f.Options[i].Value
		}
		right := gold.Accepts(value)
		if f.Mode == schema.Labels {
			label := whole
			label.LogProbabilities, label.Right = []float64{math.Log(max(1-p, 1e-16)), logarithm(p)}, []bool{!right, right}
			decisions = append(decisions, label)
		} else {
			whole.LogProbabilities, whole.Right = append(whole.LogProbabilities, logarithm(p)), append(whole.Right, right)
		}
	}
	if len(whole.Right) > 0 {
		return []Decision{whole}
	}
	return decisions
}

// Labelled gives a reply's decisions that have a label. The rows of a list have none, since they need not line up
// with the gold's.
func Labelled(entries []schema.Entry, fields []score.Field) (decisions []Decision) {
	for _, entry := range entries {
		if i := slices.IndexFunc(fields, func(f score.Field) bool { return f.Pointer == entry.Pointer }); i >= 0 {
			decisions = append(decisions, Of(entry, fields[i])...)
		}
	}
	return slices.DeleteFunc(decisions, func(d Decision) bool { return len(d.Right) < 2 || !slices.Contains(d.Right, true) })
}
