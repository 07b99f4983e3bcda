//go:build cuda

package cuda_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
	"deg/kernels/reference"
)

const (
	vocabulary, hidden = 100, 64
	stream             = kernels.Buffer(0)
)

// hybrid is a DeltaNet layer and an attention layer, with one key head each.
func hybrid(heads, headSize int) *kernels.Program {
	random := rand.New(rand.NewPCG(7, 8))
	values := func(n int, mean, deviation float64) []float32 {
		v := make([]float32, n)
		for i := range v {
			v[i] = float32(mean + deviation*random.NormFloat64())
		}
		return v
	}
	matrix := func(rows, cols int) *kernels.Dense {
		return &kernels.Dense{Cols: cols, Values: values(rows*cols, 0, 1/math.Sqrt(float64(cols)))}
	}
	norm := func(width int) *kernels.Norm { return &kernels.Norm{Scale: values(width, 1, 0.2), Eps: 1e-6} }
	p := &kernels.Program{Widths: []int{hidden}}
	mix := func(op kernels.Op, in, out kernels.Buffer) {
		p.Add(&kernels.Project{Out: in, In: stream, Norm: norm(hidden), W: matrix(p.Widths[in], hidden)}, op,
			&kernels.Project{Out: stream, In: out, W: matrix(hidden, p.Widths[out]), Epilogue: kernels.Residual})
	}
	table := &kernels.Dense{Cols: hidden, Values: values(vocabulary*hidden, 0, 0.3)}
	p.Add(&kernels.Embed{Out: stream, Table: table})
	delta := &kernels.DeltaNet{
		In: p.NewBuffer(520), Out: p.NewBuffer(128), KeyHeads: 1, ValueHeads: 1, HeadSize: 128,
		Conv: values(384*kernels.ConvTaps, 0, 0.5), ALog: []float32{-4}, DtBias: []float32{0}, Norm: *norm(128),
	}
	mix(delta, delta.In, delta.Out)
	attention := &kernels.Attention{
		In: p.NewBuffer((heads + 2) * headSize), Out: p.NewBuffer(heads * headSize),
		Heads: heads, KVHeads: 1, HeadSize: headSize, Rotated: headSize / 2, Theta: 1e4,
	}
	mix(attention, attention.In, attention.Out)
	p.Add(&kernels.Readout{In: stream, Norm: *norm(hidden), Table: table, Vocabulary: vocabulary})
	return p
}

// randomForest has trunks that fork, branches of all lengths that fork anywhere, and restarts. Every token is read.
func randomForest(random *rand.Rand, tokens, longest int) *conformance.Forest {
	f := &conformance.Forest{}
	trunkEnds, branchTokens := []int{conformance.Root}, []int{conformance.Root}
	for f.Len() < tokens {
		ids := make([]int32, 1+random.IntN([]int{2, 12, longest}[random.IntN(3)]))
		for i := range ids {
			ids[i] = random.Int32N(vocabulary)
		}
		recent := func(list []int) int { return list[len(list)-1-random.IntN(1+random.IntN(len(list)))] }
		if f.Len() == 0 || random.IntN(4) == 0 {
			trunkEnds = append(trunkEnds, f.Trunk(recent(trunkEnds), ids...))
			continue
		}
		parent, add := recent([][]int{trunkEnds, branchTokens}[random.IntN(2)]), f.Branch
		if random.IntN(5) == 0 {
			add = f.Restart
		}
		for last, i := add(parent, ids...), len(ids)-1; i >= 0; i-- {
			branchTokens = append(branchTokens, last-i)
		}
	}
	for t := range f.Len() {
		f.Read(t, conformance.Read{Kind: kernels.Likelihood, Listed: []int32{random.Int32N(vocabulary), vocabulary - 1}})
	}
	return f
}

// The planners pack tiles and replay chunks in ways that the suite's one forest does not reach. With one pass, these
// also have more reads than the logits have rows, and those of short runs more trunks than there are checkpoints.
func TestRandomForests(t *testing.T) {
	d := emulator.Open(t, "86", cuda.Options{})
	for seed, tc := range []struct{ heads, headSize, tokens, longest int }{
		{1, 64, 300, 150}, {3, 64, 300, 70}, {2, 128, 280, 130}, {7, 64, 120, 3}, {4, 64, 200, 40},
	} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			program, f := hybrid(tc.heads, tc.headSize), randomForest(rand.New(rand.NewPCG(uint64(seed), 9)), tc.tokens, tc.longest)
			run := func(d kernels.Device, s conformance.Schedule) conformance.Outcome {
				outcome, err := s.Run(d, program, f, stream)
				if err != nil {
					t.Fatal(err)
				}
				return outcome
			}
			got, want := run(d, conformance.Schedule{}), run(reference.Device{}, conformance.Schedule{})
			for token := range want {
				for i, score := range want[token].Scores {
					if difference := math.Abs(float64(got[token].Scores[i] - score)); !(difference < 0.15) {
						t.Fatalf("token %d: the log-probability is %g, and %g in float32", token, got[token].Scores[i], score)
					}
				}
			}
			for _, s := range []conformance.Schedule{{Rows: 25, Seed: 1}, {Rows: 140, Seed: 2}} {
				if !reflect.DeepEqual(run(d, s), got) {
					t.Errorf("schedule %+v changes the results", s)
				}
			}
		})
	}
}

// A tap between two products, or a term on either, must not change how the first hands its norm to the second.
func TestTuningLeavesOtherRowsAlone(t *testing.T) {
	d := emulator.Open(t, "90", cuda.Options{Variant: cuda.WGMMAPDL})
	tuned, f := adapted(hybrid(2, 64)), &conformance.Forest{}
	tuned.Ops = slices.Insert(tuned.Ops, 4, kernels.Op(&kernels.Tap{In: stream}))
	changed := f.Branch(f.Trunk(conformance.Root, 1, 2, 3, 4, 5), 6)
	f.Adapt(changed, 1)
	f.Tap(changed)
	f.Branch(changed-1, 6, 7)

	stock, err := conformance.Schedule{}.Run(d, hybrid(2, 64), f, stream)
	if err != nil {
		t.Fatal(err)
	}
	got, err := conformance.Schedule{}.Run(d, tuned, f, stream)
	if err != nil {
		t.Fatal(err)
	}
	for token := range got {
		if same := reflect.DeepEqual(got[token].Rows, stock[token].Rows); same != (token != changed) {
			t.Errorf("token %d has the stock model's bits: %v", token, same)
		}
	}
}
