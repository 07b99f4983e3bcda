package llamacpp

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"deg/engine/model/synthetic"
	"deg/kernels"
	"deg/kernels/reference"
)

func TestStatistics(t *testing.T) {
	// KL of (1/2, 1/2) from (1/4, 3/4), with logits that are not normalised.
	if got, want := klDivergence([]float32{5, 5}, []float32{0, float32(math.Log(3))}), math.Log(4.0/3)/2; math.Abs(got-want) > 1e-6 {
		t.Errorf("KL is %v, want %v", got, want)
	}
	var a agreement
	type probabilities = map[string]float64
	a.add(probabilities{"a": 0.52, "b": 0.48}, probabilities{"a": 0.4, "b": 0.6})
	a.add(probabilities{"a": 0.3, "b": 0.5, "c": 0.2}, probabilities{"a": 0.4, "b": 0.41, "c": 0.19})
	a.add(probabilities{"a": 0.6, "b": 0.4}, probabilities{"a": 0.4, "b": 0.6})
	a.add(nil, nil)
	if want := (agreement{3, 2, 1}); a != want {
		t.Errorf("got %+v, want %+v", a, want)
	}
}

// A timed sequence must do the model's real work, so its greedy tokens are those of the joined text.
func TestSequenceComputesThePath(t *testing.T) {
	b := Bench{Settings: Settings{Peers: t.TempDir()}}
	writeErr := synthetic.Write(b.folder("m"), synthetic.TinyQwen35)
	m, err := b.open("m")
	if err := errors.Join(writeErr, err); err != nil {
		t.Fatal(err)
	}
	defer m.close()
	runner, err := reference.Device{}.Load(m.program, reference.Device{}.Suggest(m.program))
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	s := blankSequence(m, runner, kernels.Cell)
	tokens := make([]int32, 70)
	for i := range tokens {
		tokens[i] = int32(7 * i)
	}
	next, err := s.read(tokens)
	for i := 0; i < 4 && err == nil; i++ {
		tokens = append(tokens, next)
		next, err = s.pass([]int32{next}, false, true)
	}
	rows, logitsErr := m.logits(reference.Device{}, tokens)
	if err := errors.Join(err, logitsErr); err != nil {
		t.Fatal(err)
	}
	for i := 70; i < len(tokens); i++ {
		for token, score := range rows[i-1] {
			if score > rows[i-1][tokens[i]] {
				t.Fatalf("token %d is %d, but %d is likelier", i, tokens[i], token)
			}
		}
	}
}

// PyTorch must be given the steps that deg took, and none of the passes that only measure.
func TestTrainingStepsAreNoted(t *testing.T) {
	b := Bench{Settings: Settings{Peers: t.TempDir(), Checkpoint: "m", Threads: 1, TrainData: filepath.Join(t.TempDir(), "data.jsonl"), TrainRecords: 14}}
	var lines []byte
	for i := range 30 {
		lines = fmt.Appendf(lines, `{"context":"Order %d","schema":{"type":"object","properties":{"late":{"type":"boolean"}}},"expect":{"late":true}}`+"\n", i)
	}
	if err := errors.Join(synthetic.Write(b.folder("m"), synthetic.TinyLlama), os.WriteFile(b.TrainData, lines, 0o666)); err != nil {
		t.Fatal(err)
	}
	_, steps, err := b.trainDeg(t.Context(), reference.Device{})
	if err != nil {
		t.Fatal(err)
	}
	if len(steps) != 2 || len(slices.Concat(steps...)) != b.TrainRecords {
		t.Errorf("14 records make two steps, not %v", steps)
	}
}
