//go:build cuda

package cudatest

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/engine/records"
	"deg/engine/train"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
	"deg/weights"
)

var labelled = []struct{ text, team, expect string }{
	{"Refund now!", "billing", `{"team": "billing", "urgent": true, "reply": {"references": ["Yes"]}}`},
	{"No sound!", "technical", `{"team": "technical", "urgent": true}`},
	{"A quote?", "sales", `{"team": "sales", "urgent": false}`},
}

// trained takes a few steps on the labelled texts, and gives the tuned model's folder.
func trained(t *testing.T, base, device string) string {
	t.Helper()
	c := train.Config{Engine: engine.Config{Model: base, Device: device}, Out: filepath.Join(t.TempDir(), "tuned"), Epochs: 3, LearningRate: 1e-3}
	for i, l := range labelled {
		c.Records = append(c.Records, records.Record{ID: fmt.Sprint(i), Context: l.text, Schema: []byte(ticket), Expect: []byte(l.expect)})
	}
	if _, err := train.Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	return c.Out
}

// teamLoss is the mean loss on the labelled texts' teams.
func teamLoss(t *testing.T, e *engine.Engine) (loss float64) {
	t.Helper()
	for _, l := range labelled {
		var right float64
		for _, entry := range fill(t, e, l.text).Entries {
			for _, p := range entry.Probabilities {
				if p.Key == l.team {
					right = p.Value
				}
			}
		}
		loss -= math.Log(right) / float64(len(labelled))
	}
	return loss
}

// adapterDistance compares the factors that start at zero, and so hold nothing but what the gradients taught.
func adapterDistance(t *testing.T, folders ...string) float64 {
	t.Helper()
	var models []*weights.Tuned
	for _, folder := range folders {
		tuned, err := weights.FindTuned(folder)
		if err != nil {
			t.Fatal(err)
		}
		models = append(models, tuned)
	}
	var errors, energy float64
	for name, array := range models[1].Arrays {
		for i := 0; strings.Contains(name, "layers.") && strings.HasSuffix(name, ".up") && i < len(array.Values); i++ {
			errors += math.Pow(float64(models[0].Arrays[name].Values[i]-array.Values[i]), 2)
			energy += math.Pow(float64(array.Values[i]), 2)
		}
	}
	return math.Sqrt(errors / energy)
}

func TestTraining(t *testing.T) {
	for _, tc := range []struct {
		model   synthetic.Model
		cards   string
		variant cuda.Variant
		// The last devices are compared with the first, and those with the reference.
		devices []string
	}{
		{synthetic.TinyLlama, "90,90", cuda.WGMMAPDL, []string{"cuda:0,1", "cuda:1"}},
		{synthetic.TinyQwen35EqualHeads, "80,80", "", []string{"cuda:0,1"}},
	} {
		t.Run(tc.model.Name, func(t *testing.T) {
			emulator.Pose(t, tc.cards)
			t.Setenv(cuda.VariantSetting, string(tc.variant))
			base := write(t, tc.model)
			tuned := trained(t, base, tc.devices[0])
			for _, device := range tc.devices[1:] {
				if distance := adapterDistance(t, tuned, trained(t, base, device)); !(distance < 0.01) {
					t.Errorf("the adapters of %s and %s are %.2g apart", tc.devices[0], device, distance)
				}
			}
			distance := adapterDistance(t, tuned, trained(t, base, "reference"))
			if !(distance < 0.35) { // Adam magnifies the rounding of small gradients; an unrelated adapter is 1.4 away
				t.Errorf("the adapter is %.2g from the one trained in float32", distance)
			}

			exact := open(t, engine.Config{Model: tuned, Device: "reference"})
			loss, chance := teamLoss(t, exact), math.Log(3)
			if !(loss < 0.75*chance) {
				t.Errorf("the loss is %.3g, and chance is %.3g", loss, chance)
			}
			// A new text leaves the model in doubt, where an error would show.
			const unseen = "No quote now."
			want := fill(t, exact, unseen)
			agree(t, fill(t, open(t, engine.Config{Model: tuned, Device: "cuda"}), unseen), want)
			t.Logf("the loss is %.3g, the adapter is %.2g from float32's, and a new text gets %s", loss, distance, want.Meta)
		})
	}
}
