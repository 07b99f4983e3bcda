package dialect

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"deg/schema"
)

// answer is a question with what the engine found for it.
type answer struct {
	*question
	*schema.Entry
	// probabilities follows the question's options, and picked is the reported one's index there.
	probabilities []float64
	picked        int
}

// answers pairs questions and entries, which are in the same order.
func (c *Call) answers(r Result) ([]answer, *Fault) {
	if r.Unfillable != nil {
		f := c.Blame(0, r.Unfillable)
		f.Kind = BadValue
		return nil, f
	}
	answers := make([]answer, len(c.asked.list))
	for i := range answers {
		a := &answers[i]
		a.question, a.Entry = &c.asked.list[i], &r.Entries[i]
		a.probabilities = make([]float64, len(a.options))
		for j, o := range a.options {
			a.probabilities[j] = a.Probabilities[o.index].Value
			if o.index == a.Picked[0] {
				a.picked = j
			}
		}
	}
	return answers, nil
}

// abstains reports whether min_confidence rules the answer out. Only a choice can show that it fell to another option.
func (a answer) abstains() bool { return a.Abstained || a.FellBackFrom != "" && a.kind != choice }

func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

// choiceConfidence rescales the pick's probability so that chance is 0, as both hosted services do.
func choiceConfidence(p []float64, picked int) float64 {
	n := float64(len(p))
	if n == 1 {
		return 1
	}
	return rounded(max(0, (n*p[picked]-1)/(n-1)))
}

// scoreAndConfidence gives the mean level, and one less the mean distance from the likeliest level over that of a
// uniform distribution from its middle.
func scoreAndConfidence(p []float64) (mean, confidence float64) {
	n, mode, distance := len(p), slices.Index(p, slices.Max(p)), 0.0
	if n == 1 {
		return 0, 1
	}
	for i, probability := range p {
		mean += float64(i) * probability
		distance += math.Abs(float64(i-mode)) * probability
	}
	return rounded(mean), rounded(max(0, 1-distance*float64(n)/float64(n*n/4)))
}

// extracted and generated are the same in both dialects.
type extracted struct {
	Value      json.RawMessage `json:"value"`
	Span       *[2]int         `json:"span"`
	Source     *string         `json:"source,omitempty"`
	Confidence float64         `json:"confidence"`
	NullReason string          `json:"null_reason,omitempty"`
}

type generated struct {
	Text         json.RawMessage `json:"text"`
	OutputTokens int             `json:"output_tokens"`
}

func (a answer) extracted() extracted {
	e := extracted{Value: json.RawMessage(cmp.Or(a.Value, "null")), Confidence: a.Confidence, NullReason: a.NullReason}
	if a.Span != nil {
		e.Span, e.Source = &[2]int{a.Span.Start, a.Span.End}, a.Span.Source
	}
	return e
}

func (a answer) generated() generated { return generated{json.RawMessage(a.Value), a.OutputTokens} }
