package main

import (
	"path/filepath"
	"slices"
	"testing"

	"deg/weights"
)

func TestAverage(t *testing.T) {
	dir := t.TempDir()
	for name, values := range map[string][]float32{"earlier": {1, -2}, "later": {2, 6}, "wider": {1, 2, 3}} {
		model := weights.Tuned{Arrays: map[string]weights.Array{"a": {Dims: []int{1, len(values)}, Values: values}}}
		model.Base.Model, model.Base.Revision = "base", "1"
		if err := model.Write(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	earlier, out := filepath.Join(dir, "earlier"), filepath.Join(dir, "mean")
	if average(earlier, filepath.Join(dir, "wider"), out) == nil {
		t.Error("models of two shapes were averaged")
	}
	if err := average(earlier, filepath.Join(dir, "later"), out); err != nil {
		t.Fatal(err)
	}
	if mean, err := weights.FindTuned(out); err != nil || !slices.Equal(mean.Arrays["a"].Values, []float32{1.5, 2}) {
		t.Errorf("got %+v, %v", mean, err)
	}
}
