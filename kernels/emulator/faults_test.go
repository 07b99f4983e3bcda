//go:build cuda

package emulator_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"deg/kernels"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
)

var oneSlot = kernels.Capacity{Rows: kernels.Cell, Nodes: 1, Reads: 1, Listed: 1, Slots: kernels.Cell, Traces: kernels.Cell, States: 1, InFlight: 1}

// programWith applies an operation from buffer 0 to buffer 1.
func programWith(op kernels.Op, in, out int) *kernels.Program {
	zeros := func(cols int) *kernels.Dense { return &kernels.Dense{Cols: cols, Values: make([]float32, cols)} }
	return &kernels.Program{Widths: []int{in, out}, Ops: []kernels.Op{
		&kernels.Embed{Out: 0, Table: zeros(in)}, op,
		&kernels.Readout{In: 1, Norm: kernels.Norm{Scale: make([]float32, out), Eps: 1}, Table: zeros(out), Vocabulary: 1},
	}}
}

func attentionProgram(size int) *kernels.Program {
	return programWith(&kernels.Attention{In: 0, Out: 1, Heads: 1, KVHeads: 1, HeadSize: size, Rotated: 64, Theta: 1e4}, 3*size, size)
}

func deltaProgram() *kernels.Program {
	return programWith(&kernels.DeltaNet{
		In: 0, Out: 1, KeyHeads: 1, ValueHeads: 1, HeadSize: 128, Conv: make([]float32, 384*kernels.ConvTaps),
		ALog: []float32{0}, DtBias: []float32{0}, Norm: kernels.Norm{Scale: make([]float32, 128), Eps: 1},
	}, 514, 128)
}

func adaptedProgram() *kernels.Program {
	term := &kernels.LowRank{Down: make([]float32, kernels.Rank*64), Up: make([]float32, kernels.Rank*64)}
	return programWith(&kernels.Project{In: 0, Out: 1, W: &kernels.Dense{Cols: 64, Values: make([]float32, 64*64)}, Adapters: []*kernels.LowRank{term}}, 64, 64)
}

// Each block barrier, wait and fence in the kernels is left out in turn. The self-test must then fail, and name the kernel.
func TestCatchesEachRemovedBarrierAndWait(t *testing.T) {
	waits := regexp.MustCompile(`syncBlock\(|waitCopies<|waitBarrier\(|waitWgmma<|publishShared\(|publishBarriers\(`)
	for _, tc := range []struct {
		file, kernel string
		variant      cuda.Variant
		program      *kernels.Program
	}{
		{"gemm_mma.cu", "gemm_mma_", cuda.MMA, attentionProgram(64)},
		{"gemm_wgmma.cu", "gemm_wgmma_", cuda.WGMMA, attentionProgram(64)},
		{"attention.cuh", "attention_64", cuda.MMA, attentionProgram(64)},
		{"attention_wgmma.cu", "attention_wgmma_256", cuda.WGMMAAttentionPDL, attentionProgram(256)},
		{"delta_chunk.cuh", "delta_chains", cuda.MMA, deltaProgram()},
		{"delta_trunk.cu", "delta_advance", cuda.MMA, deltaProgram()},
		{"delta_chains.cu", "delta_chains", cuda.MMA, deltaProgram()},
		{"adapt.cu", "adapt", cuda.MMA, adaptedProgram()},
		{"readout.cu", "read_answers", cuda.MMA, attentionProgram(64)},
	} {
		source, err := os.ReadFile("../cuda/src/" + tc.file)
		if err != nil || !waits.Match(source) {
			t.Fatalf("%s has nothing to remove: %v", tc.file, err)
		}
		for i, line := range strings.Split(string(source), "\n") {
			// afterLastBlock guards against something that the manual allows and the emulator does not do.
			if !waits.MatchString(line) || strings.Contains(line, "afterLastBlock") {
				continue
			}
			site := fmt.Sprintf("%s:%d", tc.file, i+1)
			t.Run(site, func(t *testing.T) {
				t.Setenv("DEG_EMULATOR_REMOVE", site)
				for _, order := range []string{"forward", "reverse"} {
					t.Setenv("DEG_EMULATOR_ORDER", order)
					runner, err := emulator.Open(t, "90", cuda.Options{Variant: tc.variant}).Load(tc.program, oneSlot)
					if err == nil {
						runner.Close()
						continue
					}
					if !strings.Contains(err.Error(), tc.kernel) {
						t.Errorf("%v; want it to name %s", err, tc.kernel)
					}
					return
				}
				t.Errorf("the self-test passes without %s", strings.TrimSpace(line))
			})
		}
	}
}

// A key stored one slot past the end hits a guard page. The error comes from Wait, and from every later pass.
func TestCatchesAnOverrun(t *testing.T) {
	runner, err := emulator.Open(t, "89", cuda.Options{}).Load(attentionProgram(64), oneSlot)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	for _, tc := range []struct {
		slot  int32
		fails bool
	}{{kernels.Cell - 1, false}, {kernels.Cell, true}, {0, true}} {
		p := &kernels.Pass{Tokens: []int32{0}, Nodes: []kernels.Node{{Parent: kernels.None, Len: 1, Slot: tc.slot, State: kernels.None, Trace: kernels.None}}}
		runner.Start(p)
		if err := runner.Wait(p); tc.fails != (err != nil) || tc.fails && !strings.Contains(err.Error(), "IllegalAddress") {
			t.Errorf("slot %d: got %v", tc.slot, err)
		}
	}
}
