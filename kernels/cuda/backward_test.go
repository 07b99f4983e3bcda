//go:build cuda

package cuda_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
)

// adapted gives each product of a hybrid program a term made of its own weights.
func adapted(p *kernels.Program) *kernels.Program {
	for _, op := range p.Ops {
		if op, ok := op.(*kernels.Project); ok {
			out, in := op.W.Shape()
			values := op.W.(*kernels.Dense).Values
			op.Adapters = []*kernels.LowRank{{Down: slices.Clone(values[:kernels.Rank*in]), Up: slices.Clone(values[:kernels.Rank*out])}}
		}
	}
	return p
}

// deepLesson forks in two at each of 7 levels, which fills the stack of states, and then at random. It also has more
// reads than the logits have rows, over a vocabulary of two segments.
func deepLesson() conformance.Lesson {
	const tokens, levels, wideVocabulary = 290, 7, 4200
	random, p, f := rand.New(rand.NewPCG(1, 2)), adapted(hybrid(2, 128)), &conformance.Forest{}
	table := &kernels.Dense{Cols: hidden, Values: make([]float32, wideVocabulary*hidden)}
	for i := range table.Values {
		table.Values[i] = float32(0.3 * random.NormFloat64())
	}
	readout := p.Ops[len(p.Ops)-1].(*kernels.Readout)
	readout.Table, readout.Vocabulary = table, wideVocabulary

	f.Trunk(conformance.Root, 1)
	for t := 1; t < tokens; t++ {
		parent := t / 2
		if t >= 2<<levels {
			parent = random.IntN(t)
		}
		f.Adapt(f.Branch(parent, random.Int32N(vocabulary)), 1)
		f.Read(t, conformance.Read{Kind: kernels.Likelihood, Listed: []int32{random.Int32N(wideVocabulary)}})
	}
	return conformance.Lesson{Name: "deep forks", Program: p, Forest: f}
}

func TestLessons(t *testing.T) {
	lessons := conformance.Lessons()
	for _, tc := range []struct {
		capability string
		variant    cuda.Variant
		lesson     conformance.Lesson
	}{{"90", cuda.WGMMAAttentionPDL, lessons[0]}, {"80", cuda.MMA, lessons[1]}, {"89", cuda.MMA, deepLesson()}} {
		t.Run(tc.lesson.Name, func(t *testing.T) {
			worst, err := tc.lesson.Accuracy(emulator.Open(t, tc.capability, cuda.Options{Variant: tc.variant}))
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("largest error %.2g", worst)
		})
	}
}

func TestLearnerRefuses(t *testing.T) {
	d := emulator.Open(t, "80", cuda.Options{})
	_, err := d.Learn(hybrid(2, 64), small)
	wantError(t, err, "no adapter")

	for _, tc := range []struct {
		want  string
		spoil func(context, branch *kernels.Pass)
	}{
		{"adapter throughout", func(_, p *kernels.Pass) { p.Nodes[2].Adapter = 0 }},
		{"offers no state", func(context, p *kernels.Pass) {
			context.Nodes[0].State, context.Nodes[1].Trace = 0, 0
			p.Nodes[0].State, p.Nodes[1].State, p.Nodes[1].Trace = 0, kernels.None, 0
		}},
		{"samples", func(_, p *kernels.Pass) {
			p.Reads, p.Listed, p.Masks = []kernels.Read{{Kind: kernels.Sample}}, nil, []uint32{1, 0, 0, 0}
		}},
	} {
		capacity, passes := small, continuation()
		capacity.Masks, passes[1].Nodes[2].Adapter = 1, 1
		tc.spoil(passes[0], passes[1])
		learner, err := d.Learn(adapted(hybrid(2, 64)), capacity)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range passes {
			learner.Start(p)
			if err := learner.Wait(p); err != nil {
				t.Fatal(err)
			}
		}
		wantError(t, learner.Backward(passes[1], &kernels.Gradient{Scores: make([]float32, 2)}), tc.want)
		learner.Close()
	}
}
