package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"deg/bench/calibration"
	"deg/bench/evaluate"
	"deg/engine/model/synthetic"
)

// What calibration works out from the old probabilities must be what the engine then gives.
func TestCalibratedModelDoesWhatWasReported(t *testing.T) {
	const deskSchema = `{"required":["desk","note"],"properties":{"desk":{"enum":["x","y",null]},"note":{"type":"boolean"}}}`
	table := "text,desk\n"
	for i := range 90 {
		table += fmt.Sprintf("ticket %d,%c\n", i*i, "xxy"[i%3])
	}
	labelled := []string{"--schema", deskSchema, savedFile(t, table)}
	model, out := modelFolder(t, synthetic.TinyLlama), filepath.Join(t.TempDir(), "calibrated")
	for range 2 { // the second time, of a model that has temperatures already
		fitted := reportOf[calibration.Report](t, deg("calibrate", "--model", model, "--out", out).with(labelled...)).Temperatures[0]
		got := reportOf[evaluate.Report](t, deg("eval", "--model", out).with(labelled...)).Pooled.Calibration.Error.Value
		if math.Abs(got-fitted.After.Value) > 1e-4 || math.Abs(fitted.Value-1) < 0.05 {
			t.Errorf("%s at %v has an error of %v, but %v was reported", model, fitted.Value, got, fitted.After.Value)
		}
		model = out
	}
	if text := deg("calibrate", "--model", out, "--out", out).with(labelled...).output(t); !strings.Contains(text, "No min_confidence meets the budget") {
		t.Errorf("random weights give\n%s", text)
	}
}
