package calibration

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"deg/engine"
	"deg/engine/records"
	"deg/schema"
	"deg/weights"
)

// scripted says yes, and that the label "a" applies, with the odds whose logarithm is the text.
type scripted struct{}

func (scripted) Fill(_ context.Context, r engine.Request) (*engine.Reply, error) {
	logit, err := strconv.ParseFloat(r.Text.String(), 64)
	if err != nil {
		return nil, &schema.Error{Code: schema.OverLimit, Message: "too long"}
	}
	yes, no := 1/(1+math.Exp(-logit)), 1/(1+math.Exp(logit))
	filled, err := r.Plan.Assemble(r.Text, &schema.Answer{Children: []*schema.Answer{
		{Probabilities: []float64{no, yes}, Picked: []int{1}}, {Probabilities: []float64{yes, no}, Picked: []int{0}},
	}}, r.Options)
	return &engine.Reply{Value: filled.Value, Entries: filled.Entries}, err
}

const testSchema = `{"required":["ok","tags"],"properties":{"ok":{"type":"boolean"},"tags":{"type":"array","items":{"enum":["a","b"]}}}}`

// At logits of 5 and 15 the model is right 3 times in 4 and 27 in 28, which a temperature of 5 / ln 3 explains. The
// second is past the six decimals of a reply.
func TestCalibrationByHand(t *testing.T) {
	job := Job{Budget: 0.1}
	for logit, odds := range map[string]int{"5": 3, "15": 27, "refused": 0} {
		for i := range 1400 {
			expect := `{"ok":true,"tags":["a"]}`
			if i%(odds+1) == 0 {
				expect = `{"ok":false,"tags":["b"]}`
			}
			job.Records = append(job.Records, records.Record{Context: logit, Schema: []byte(testSchema), Expect: []byte(expect)})
		}
	}
	manifest := weights.Manifest{Temperatures: weights.Temperatures{{Mode: "decide.noul", Value: 2}, {Mode: "decide.score", Value: 3}}}
	report, err := job.Run(t.Context(), scripted{}, &manifest)
	if err != nil {
		t.Fatal(err)
	}
	own, whole, want := manifest.Temperatures, report.Thresholds[0], 5/math.Log(3)
	for name, c := range map[string][2]float64{
		"the temperature of yes or no": {own.For("decide.noul", 2), 2 * want}, "that of labels": {own.For("decide.labels", 2), want},
		"one with no data": {own.For("decide.score", 11), 3}, "unfilled records": {float64(report.Invalid), 1400},
		"min_confidence": {whole.MinConfidence, 27.0 / 28}, "the share automated": {whole.Automated, 1.0 / 3}, "its error": {whole.Error, 1.0 / 28},
	} {
		if math.Abs(c[0]/c[1]-1) > 0.015 {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
	if got := fmt.Sprintln(whole.Met, whole.Scope, report.Thresholds[1].Scope, report.Thresholds[2].Scope); got != "true whole records /ok /tags\n" {
		t.Errorf("got %s", got)
	}
}

func TestNoTrainedModelIsWrittenOver(t *testing.T) {
	trained, other := t.TempDir(), t.TempDir()
	model := &weights.Tuned{
		Manifest: weights.Manifest{Base: weights.Base{Model: "base", Revision: "1"}}, Arrays: map[string]weights.Array{"a": {Dims: []int{1}, Values: []float32{1}}},
	}
	if model.Write(trained) != nil || os.WriteFile(filepath.Join(other, "notes"), nil, 0o600) != nil {
		t.Fatal("the folders were not written")
	}
	model, _ = weights.FindTuned(trained)
	for _, c := range []struct {
		dir     string
		model   *weights.Tuned
		allowed bool
	}{{trained, model, true}, {trained, nil, false}, {other, model, false}, {filepath.Join(other, "new"), nil, true}, {t.TempDir(), nil, true}} {
		if err := CheckFolder(c.dir, c.model); (err == nil) != c.allowed {
			t.Errorf("%s: got %v", c.dir, err)
		}
	}
}
