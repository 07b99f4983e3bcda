//go:build cuda

package cuda_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"deg/kernels"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	emulator.Pose(t, "75,80")
	for _, tc := range []struct {
		ordinal int
		variant cuda.Variant
		want    []string
	}{
		{0, "", []string{"Emulated sm_75", "7.5", "8.0 or later"}},
		{1, cuda.WGMMA, []string{"Emulated sm_80", cuda.VariantSetting, "[mma]"}},
		{2, "", []string{"cuda:2", "shows 2"}},
		{-1, "", []string{"no such GPU"}},
	} {
		_, err := cuda.Open(tc.ordinal, cuda.Options{Variant: tc.variant})
		wantError(t, err, tc.want...)
	}
}

var small = kernels.Capacity{Rows: 128, Nodes: 8, Reads: 2, Listed: 4, Slots: 256, Traces: 64, States: 2, InFlight: 2}

// continuation is a context of 70 tokens, and then a pass that builds on it. Each reads its last row.
func continuation() []*kernels.Pass {
	const none = kernels.None
	nodes := []kernels.Node{
		{Parent: none, Len: 64, Shared: true, State: none, Trace: none},
		{Parent: 0, Position: 64, Len: 6, Row: 64, Slot: 64, Shared: true, State: 1, Trace: none},
		{Parent: 1, Position: 70, Len: 3, Slot: 128, State: none, Trace: none},
	}
	passes := []*kernels.Pass{{Tokens: make([]int32, 70), Nodes: slices.Clone(nodes[:2])}, {Tokens: make([]int32, 3), Nodes: nodes}}
	nodes[0].Row, nodes[1].Row = none, none
	for _, p := range passes {
		for i := range p.Tokens {
			p.Tokens[i] = int32(i + len(p.Tokens)%7)
		}
		p.Reads = []kernels.Read{{Row: int32(len(p.Tokens) - 1), Kind: kernels.Likelihood, Count: 2}}
		p.Listed, p.Scores, p.Sampled = []int32{3, 99}, make([]float32, 2), make([]int32, 1)
	}
	return passes
}

func load(t *testing.T, d *cuda.Device, p *kernels.Program) kernels.Runner {
	t.Helper()
	runner, err := d.Load(p, small)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(runner.Close)
	return runner
}

// The emulator runs nothing until it is waited for, so passes that shared a staging buffer would get wrong answers.
func TestSameAnswersHoweverRun(t *testing.T) {
	var want []float32
	for _, tc := range []struct {
		name, capability, order string
		options                 cuda.Options
		inFlight                int
	}{
		{"one at a time", "80", "forward", cuda.Options{}, 1},
		{"two in flight", "89", "reverse", cuda.Options{}, 2},
		{"tuned tiles and early launches", "90", "", cuda.Options{Variant: cuda.MMAPDL, Tune: true}, 2},
		{"a card after Hopper", "120", "", cuda.Options{}, 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("DEG_EMULATOR_ORDER", tc.order)
			runner := load(t, emulator.Open(t, tc.capability, tc.options), hybrid(2, 64))
			var got []float32
			for passes := range slices.Chunk(continuation(), tc.inFlight) {
				for _, p := range passes {
					runner.Start(p)
				}
				for _, p := range passes {
					if err := runner.Wait(p); err != nil {
						t.Fatal(err)
					}
					got = append(got, p.Scores...)
				}
			}
			if want == nil {
				want = got
			}
			if !slices.Equal(got, want) || slices.Max(got) >= 0 {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestBadPassesFail(t *testing.T) {
	d := emulator.Open(t, "80", cuda.Options{})
	for _, tc := range []struct {
		want  string
		spoil func(*kernels.Program, *kernels.Pass)
	}{
		{"does not fit", func(_ *kernels.Program, p *kernels.Pass) { p.Tokens = make([]int32, small.Rows+1) }},
		{"token 100 is not among", func(_ *kernels.Program, p *kernels.Pass) { p.Tokens[5] = vocabulary }},
		{"token -1 is not among", func(_ *kernels.Program, p *kernels.Pass) { p.Listed[0] = -1 }},
		{"tapped rows are not among", func(_ *kernels.Program, p *kernels.Pass) { p.Tapped = []int32{70} }},
		{"no traces", func(_ *kernels.Program, p *kernels.Pass) {
			*p = *continuation()[1]
			p.Nodes[1].State = kernels.None
		}},
		{"not numbers", func(program *kernels.Program, _ *kernels.Pass) {
			program.Ops[1].(*kernels.Project).W.(*kernels.Dense).Values[0] = float32(math.NaN())
		}},
	} {
		program, p := hybrid(2, 64), continuation()[0]
		tc.spoil(program, p)
		runner := load(t, d, program)
		runner.Start(p)
		wantError(t, runner.Wait(p), tc.want)
	}
}

func TestLoadRefusesOtherHeadSizes(t *testing.T) {
	_, err := emulator.Open(t, "80", cuda.Options{}).Load(hybrid(2, 96), small)
	wantError(t, err, "heads of 96", "64, 128 and 256")
}

func TestMemoryIsBudgeted(t *testing.T) {
	d, program := emulator.Open(t, "80", cuda.Options{}), hybrid(2, 64)
	previous := math.MaxInt
	for _, mebibytes := range []string{"4096", "600", "100"} {
		t.Setenv("DEG_EMULATOR_MEMORY", mebibytes)
		c := d.Suggest(program)
		runner, err := d.Load(program, c)
		if err != nil {
			t.Fatalf("%s MiB: %v", mebibytes, err)
		}
		runner.Close()
		if stores := c.Slots + c.Traces + c.States; stores >= previous || c.Slots%kernels.Cell != 0 || c.Traces%kernels.Cell != 0 {
			t.Errorf("%s MiB: got %+v", mebibytes, c)
		} else {
			previous = stores
		}
	}
	t.Setenv("DEG_EMULATOR_MEMORY", "10")
	_, err := d.Load(program, d.Suggest(program))
	wantError(t, err, "need", "10 MiB are free")
}

func TestProfileCountsLaunches(t *testing.T) {
	timings, err := load(t, emulator.Open(t, "80", cuda.Options{}), hybrid(2, 64)).(*cuda.Runner).Profile(continuation()[0])
	launches := 0
	for _, timing := range timings {
		if launches += timing.Launches; timing.Each <= 0 {
			t.Errorf("%+v took no time", timing)
		}
	}
	// The embedding and first norm, three for DeltaNet's layer, four for attention's, and five for the readout.
	if err != nil || launches != 2+3+4+5 {
		t.Errorf("got %d launches, %v", launches, err)
	}
}
