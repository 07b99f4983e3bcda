package score

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"deg/engine/records"
	"deg/schema"
)

func record(source, expect string) records.Record {
	return records.Record{ID: "r", Source: source, Schema: []byte(testSchema), Expect: []byte(expect)}
}

func near(t *testing.T, name string, got *Estimate, want float64, count int) {
	t.Helper()
	if got == nil || math.Abs(got.Value-want) > 1e-9 || got.Count != count || got.Low > got.Value || got.High < got.Value {
		t.Errorf("%s is %+v, want %v of %d", name, got, want, count)
	}
}

func TestSummaryByHand(t *testing.T) {
	var sheet Sheet
	for _, c := range []struct {
		source, expect, value string
		flag, name            float64
	}{
		{"a", `{"flag":true,"name":"x","tags":[]}`, `{"flag":true,"name":"X.","tags":["t"]}`, 0.95, 0.5},
		{"a", `{"flag":true,"name":null,"tags":["u","v"]}`, `{"flag":false,"name":null,"tags":["u"]}`, 0.91, 0.7},
		{"a", `{"flag":false,"name":null,"tags":["w"]}`, `{"flag":3}`, 0.99, 0.99},
		{"b", `{"flag":null,"reply":"the cat sat on the mat"}`, `{"flag":true,"reply":"the mat sat on the cat"}`, 0.6, 0},
	} {
		entries := []schema.Entry{{Pointer: "/flag", Confidence: c.flag}, {Pointer: "/name", Confidence: c.name}}
		if err := sheet.Add(record(c.source, c.expect), []byte(c.value), entries); err != nil {
			t.Fatal(err)
		}
	}
	summary := sheet.Summary()
	a, b := summary.Sources[0], summary.Sources[1]
	near(t, "accuracy", a.Accuracy, 100.0/3, 9)
	near(t, "decisions", a.DecisionAccuracy, 100.0/3, 3)
	near(t, "F1", a.F1, 400.0/7, 7)
	near(t, "score", a.Score, (100.0/3+400.0/7)/2, 10)
	near(t, "false non-nulls", a.FalseNonNulls, 50, 2)
	near(t, "calibration", a.Calibration.Error, 0.43, 2)
	near(t, "copied calibration", a.CopiedCalibration.Error, 0.4, 2)
	near(t, "the name's accuracy", a.Fields[1].Accuracy, 200.0/3, 3)
	near(t, "the tags' F1", a.Fields[2].F1, 40, 5)
	near(t, "a decision where null is right", b.FalseNonNulls, 100, 1)
	near(t, "ROUGE-L", b.RougeL, 200.0/3, 1)
	near(t, "pooled calibration", summary.Pooled.Calibration.Error, (0.86+0.6)/3, 3)
	near(t, "the mean score", summary.Score, a.Score.Value/2, 11)
	if a.Records != 3 || a.Invalid != 1 || b.F1 != nil {
		t.Errorf("got %+v and %+v", a.Figures, b.Figures)
	}
	var worst []string
	for _, m := range sheet.Mistakes(3) {
		worst = append(worst, fmt.Sprintf("%s%s %s %s", m.Source, m.Pointer, m.Expected, m.Got))
	}
	if got, want := strings.Join(worst, "; "), `a/flag true false; b/flag null true; a/tags [] ["t"]`; got != want {
		t.Errorf("the mistakes are %s", got)
	}
}

// The expected values are from rouge-score 0.1.2, but for the last.
func TestRougeL(t *testing.T) {
	for _, c := range []struct {
		reference, text string
		want            float64
	}{
		{"#Person1# tells #Person2# that the train's late, again.", "The train is late again, #Person1# says.", 0.5},
		{"the cat sat on the mat", "the mat sat on the cat", 0.6666666666666666},
		{"A 3.5% rise in e-mail_use", "3 5 rise: email use", 0.6153846153846154},
		{"anything", "", 0},
		{"Café 東京", "café 京都", 2.0 / 3},
	} {
		if got := rougeL(c.reference, c.text); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%q against %q: %v, want %v", c.text, c.reference, got, c.want)
		}
	}
}

// The bounds are SciPy's binomtest(right, n).proportion_ci(method="wilson"). Fields that repeat each other add nothing.
func TestRatioIsWilsonsOverRecords(t *testing.T) {
	for _, c := range []struct {
		right, n  int
		low, high float64
	}{{8, 10, 49.01624715, 94.33178485}, {0, 20, 0, 16.11251581}, {200, 200, 98.11546736, 100}, {1, 1, 20.65493144, 100}} {
		for _, fields := range []float64{1, 5} {
			var r Ratio
			for i := range c.n {
				r.Add(fields*one(i < c.right), fields)
			}
			if e := r.Estimate(); math.Abs(e.Low-c.low) > 1e-6 || math.Abs(e.High-c.high) > 1e-6 {
				t.Errorf("%d of %d, %v fields each: %+v", c.right, c.n, fields, e)
			}
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials, size = 200, 100
	random, covered := rand.New(rand.NewPCG(3, 4)), map[string]int{}
	for range trials {
		var ratio Ratio
		var times []float64
		var forecasts [][]Forecast
		for range size {
			ease := random.Float64()
			ratio.Add(one(random.Float64() < ease)+one(random.Float64() < ease)+one(random.Float64() < ease), 3)
			times = append(times, 10*random.Float64())
			forecasts = append(forecasts, []Forecast{{0.95, random.Float64() < 0.7}})
		}
		for name, c := range map[string]struct {
			*Estimate
			truth float64
		}{"ratio": {ratio.Estimate(), 50}, "median": {LatencyOf(times).P50, 5}, "calibration": {CalibrationOf(forecasts).Error, 0.25}} {
			covered[name] += int(one(c.Low <= c.truth && c.truth <= c.High))
		}
	}
	for name, count := range covered {
		if count < trials*90/100 || count == trials {
			t.Errorf("%s: %d of %d intervals hold the true value", name, count, trials)
		}
	}
}

func TestCheck(t *testing.T) {
	for expect, want := range map[string]string{
		`{"kind":{"any_of":["ab",null]},"level":3,"inner":{"flag":true}}`: "",
		`{"knid":"ab"}`:           `"/knid" has a label`,
		`{"inner":{"flga":true}}`: `"/inner/flga" has a label`,
		`{"kind":"AB"}`:           `the label "AB" of "/kind" is none`,
		`{"flag":"true"}`:         `the label "true" of "/flag" is none`,
	} {
		if err := Check(record("", expect)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expect, err, want)
		}
	}
}
