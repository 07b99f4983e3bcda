package model_test

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"deg/engine/model"
	"deg/engine/model/synthetic"
	"deg/engine/tokenizer"
	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/reference"
	"deg/weights"
)

// tolerance bounds the difference from transformers in any log-probability.
const tolerance = 1e-3

// golden is the output of testdata/golden.py.
type golden struct {
	Text   string
	Tokens []int32
	Reads  []struct {
		Position         int
		Listed           []int32
		LogProbabilities []float32 `json:"log_probabilities"`
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func savedGolden(name string) golden {
	var g golden
	err := json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", name+".json"))), &g)
	return must(g, err)
}

func written(t *testing.T, m synthetic.Model) string {
	dir := t.TempDir()
	return must(dir, synthetic.Write(dir, m))
}

func open(t *testing.T, dir string) *weights.Checkpoint {
	checkpoint := must(weights.Open(dir))
	t.Cleanup(checkpoint.Close)
	return checkpoint
}

// distance is the largest difference from the golden values. With branched set, the sequence is a trunk and a
// branch, taken through several passes among other trees and siblings.
func (g golden) distance(program *kernels.Program, branched bool) float64 {
	var forest conformance.Forest
	var schedule conformance.Schedule
	var numbers []int
	note := func(last, count int) {
		for number := last - count + 1; number <= last; number++ {
			numbers = append(numbers, number)
		}
	}
	if branched {
		const trunk = 65
		schedule = conformance.Schedule{Rows: 40, Seed: 1}
		forest.Trunk(conformance.Root, g.Tokens[20:26]...)
		end := forest.Trunk(conformance.Root, g.Tokens[:trunk]...)
		forest.Branch(end, g.Tokens[:3]...)
		note(end, trunk)
		note(forest.Branch(end, g.Tokens[trunk:]...), len(g.Tokens)-trunk)
	} else {
		note(forest.Branch(conformance.Root, g.Tokens...), len(g.Tokens))
	}
	for _, read := range g.Reads {
		forest.Read(numbers[read.Position], conformance.Read{Kind: kernels.Likelihood, Listed: read.Listed})
	}
	outcome := must(schedule.Run(reference.Device{}, program, &forest))
	worst := 0.0
	for _, read := range g.Reads {
		for i, want := range read.LogProbabilities {
			worst = max(worst, math.Abs(float64(outcome[numbers[read.Position]].Scores[i]-want)))
		}
	}
	return worst
}

func checkParity(t *testing.T, dir string, g golden, layouts ...bool) {
	checkpoint := open(t, dir)
	tokens := must(tokenizer.Load(checkpoint.TokenizerPath()))
	defer tokens.Close()
	if ids := must(tokens.Encode(g.Text)); !slices.Equal(ids[:len(g.Tokens)], g.Tokens) {
		t.Errorf("tokens are %v, want %v", ids, g.Tokens)
	}
	program := must(model.Build(checkpoint, tokens.Size()))
	for _, branched := range layouts {
		distance := g.distance(program, branched)
		if t.Logf("branched %v: %.1e from transformers", branched, distance); !(distance <= tolerance) {
			t.Errorf("that is more than %g", tolerance)
		}
	}
}

func TestSyntheticMatchesTransformers(t *testing.T) {
	for _, m := range synthetic.Tiny {
		t.Run(m.Name, func(t *testing.T) { checkParity(t, written(t, m), savedGolden(m.Name), false, true) })
	}
}

func TestSmolLM2MatchesTransformers(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a 270 MB download")
	}
	location, err := weights.Fetch(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", weights.FetchOptions{})
	if err != nil {
		t.Skip(err)
	}
	checkParity(t, location.Dir, savedGolden("smollm2"), true)
}

func TestQwen35StandInMatchesTransformers(t *testing.T) {
	peers := os.Getenv("DEG_PEERS")
	if peers == "" {
		t.Skip("set DEG_PEERS to a folder made by bench/peers.sh")
	}
	dir := filepath.Join(peers, "qwen35-tiny")
	var g golden
	output := must(exec.Command(filepath.Join(peers, "python/bin/python"), "testdata/golden.py", dir).Output())
	if err := json.Unmarshal(output, &g); err != nil {
		t.Fatal(err)
	}
	checkParity(t, dir, g, false, true)
}
