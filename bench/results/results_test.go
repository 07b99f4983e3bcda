package results

import (
	"path/filepath"
	"testing"
)

func TestResultsAreResumedOnTheSameMachineOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	for run := range 2 {
		r, err := Open(path, "here")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Measured(r, "key", func() (int, error) { return 7 + run, nil }); got != 7 || err != nil {
			t.Errorf("run %d gave %d, %v", run, got, err)
		}
	}
	if _, err := Open(path, "there"); err == nil {
		t.Error("another machine's results were accepted")
	}
}
