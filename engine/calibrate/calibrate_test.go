package calibrate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"deg/engine/score"
	"deg/weights"
)

// drawn has right outcomes that follow the logits divided by a temperature, by the Gumbel trick.
func drawn(random *rand.Rand, mode string, options, count int, temperature float64) (decisions []Decision) {
	for range count {
		d := Decision{Mode: mode, Options: options, Right: make([]bool, options)}
		var noisy []float64
		for range options {
			logit := 2 * random.NormFloat64()
			d.LogProbabilities, noisy = append(d.LogProbabilities, logit*temperature), append(noisy, logit-math.Log(random.ExpFloat64()))
		}
		d.Right[slices.Index(noisy, slices.Max(noisy))] = true
		decisions = append(decisions, d)
	}
	return decisions
}

func TestFitFindsEachBucketsTemperature(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fitted := Fit(slices.Concat(drawn(random, "a", 4, 2000, 3), drawn(random, "a", 20, 1000, 0.5), drawn(random, "b", 2, 3000, 8)))
	for _, c := range []struct {
		mode    string
		options int
		want    float64
	}{{"a", 3, 3}, {"a", 77, 0.5}, {"b", 2, 8}, {"a", 2, 1}, {"a", 6, 1}, {"b", 3, 1}, {"c", 2, 1}} {
		if got := fitted.For(c.mode, c.options); math.Abs(got/c.want-1) > 0.08 || c.want == 1 && got != 1 {
			t.Errorf("%s of %d has %v, want %v", c.mode, c.options, got, c.want)
		}
	}
	twice := Compose(fitted, weights.Temperatures{{Mode: "a", Value: 2}})
	if twice.For("a", 2) != 2 || twice.For("a", 99) != 2*fitted.For("a", 99) || twice.For("b", 2) != fitted.For("b", 2) {
		t.Errorf("%v and then 2 gives %v", fitted, twice)
	}
}

// The expected values are from SciPy's minimize_scalar on the same loss.
func TestFitShrinksThinData(t *testing.T) {
	right := Decision{"a", 2, []float64{4, 0, math.Inf(-1)}, []bool{true, false, false}}
	wrong := Decision{"a", 2, []float64{4, 0}, []bool{false, true}}
	hopeless := Decision{"a", 2, []float64{0, math.Inf(-1)}, []bool{false, true}}
	for repeats, want := range map[int]float64{1: 1.4185, 10: 2.4547, 1000: 3.6092} {
		if got := Fit(slices.Repeat([]Decision{right, right, right, wrong, hopeless}, repeats)).For("a", 2); math.Abs(got-want) > 2e-4 {
			t.Errorf("%d times: %v, want %v", repeats, got, want)
		}
	}
	if f := wrong.Forecast(weights.Temperatures{{Mode: "a", Value: 4 / math.Log(3)}}); f.Right || math.Abs(f.Confidence-0.75) > 1e-12 {
		t.Errorf("got %+v", f)
	}
}

func TestThreshold(t *testing.T) {
	some := func(count int, confidence float64, right bool) []score.Forecast {
		return slices.Repeat([]score.Forecast{{Confidence: confidence, Right: right}}, count)
	}
	// The bounds are SciPy's beta.ppf.
	for name, c := range map[string]struct {
		forecasts []score.Forecast
		want      Threshold
	}{
		"just enough": {some(59, 0.5, true), Threshold{true, 0.5, 1, 0, 0.04950760988822693}},
		"one too few": {some(58, 0.5, true), Threshold{false, 0.5, 1, 0, 0.050339338330420105}},
		"a sure half": {slices.Concat(some(200, 0.25, false), some(198, 0.75, true), some(2, 0.75, false)), Threshold{true, 0.75, 0.5, 0.01, 0.035654668397239776}},
		"all wrong":   {some(99, 0.5, false), Threshold{false, 0.5, 1, 1, 1}},
		"none":        {nil, Threshold{Bound: 1}},
	} {
		got := ThresholdFor(c.forecasts, 0.05)
		if math.Abs(got.Bound-c.want.Bound) < 1e-9 {
			got.Bound = c.want.Bound
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// With honest confidences spread evenly from 0.5 to 1, the true error above a threshold is half its distance from 1.
func TestThresholdHoldsOnNewData(t *testing.T) {
	const trials, budget = 200, 0.1
	random, met, broken := rand.New(rand.NewPCG(2, 2)), 0, 0
	for range trials {
		forecasts := make([]score.Forecast, 2000)
		for i := range forecasts {
			confidence := 0.5 + random.Float64()/2
			forecasts[i] = score.Forecast{Confidence: confidence, Right: random.Float64() < confidence}
		}
		if found := ThresholdFor(forecasts, budget); found.Met {
			if met++; (1-found.MinConfidence)/2 > budget {
				broken++
			}
		}
	}
	if met < trials*9/10 || broken > trials*risk {
		t.Errorf("of %d trials, %d found a threshold and %d of those break the budget", trials, met, broken)
	}
}
