package model_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"deg/engine/model"
	"deg/engine/model/synthetic"
	"deg/kernels"
	"deg/kernels/cpu"
	"deg/kernels/dense"
	"deg/kernels/reference"
)

// autograd is the output of testdata/gradients.py.
type autograd struct {
	Nodes []struct {
		Parent int32
		Shared bool
		Tokens []int32
	}
	Reads []struct {
		Row        int32
		Likelihood bool
		Listed     []int32
	}
	Tapped           []int32
	Scores, Features []float64
	Gradients        []struct {
		Loss, Site  string
		Up          bool
		From, To    int
		Projections []float64
	}
}

const (
	scoresSeed = iota
	featuresSeed
	projectionSeed
	termsSeed
)

// noise is that of testdata/gradients.py.
func noise(seed, count int, scale float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		x := uint64(i+1)*0x9e3779b97f4a7c15 + uint64(seed)
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		values[i] = float32((float64(x>>40)/(1<<23) - 1) * scale)
	}
	return values
}

// projected gives some random projections of a matrix, which keep the distance between two such.
func projected(m dense.Matrix, count int) (sums []float32) {
	for weights := range slices.Chunk(noise(projectionSeed, count*m.Rows*m.Cols, 1), m.Rows*m.Cols) {
		sum := 0.0
		for i, weight := range weights {
			sum += float64(weight) * float64(m.Row(i / m.Cols)[i%m.Cols])
		}
		sums = append(sums, float32(sum))
	}
	return sums
}

func relativeError(got []float32, want []float64) float64 {
	apart, length := 0.0, math.SmallestNonzeroFloat64
	for i := range want {
		apart, length = math.Hypot(apart, float64(got[i])-want[i]), math.Hypot(length, want[i])
	}
	return apart / length
}

// lesson is a tiny model with taps and an adapter, and the forest that it learns from.
type lesson struct {
	autograd
	program *kernels.Program
}

func newLesson(t *testing.T, m synthetic.Model) *lesson {
	l := &lesson{program: must(model.Build(open(t, written(t, m)), m.Tokens))}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", m.Name+"-gradients.json"))), &l.autograd); err != nil {
		t.Fatal(err)
	}
	model.AddTaps(l.program)
	for i, site := range model.Sites(l.program) {
		out, in := site.W.Shape()
		site.Adapters = []*kernels.LowRank{{
			Down: noise(termsSeed+2*i, kernels.Rank*in, 1/math.Sqrt(float64(in))),
			Up:   noise(termsSeed+2*i+1, kernels.Rank*out, 0.25),
		}}
	}
	return l
}

// pass computes the trunks, or the branches among the first nodes.
func (l *lesson) pass(trunks bool, nodes int) *kernels.Pass {
	p, slot := &kernels.Pass{}, int32(0)
	for i, n := range l.Nodes[:nodes] {
		if trunks && !n.Shared {
			break
		}
		node := kernels.Node{Parent: n.Parent, Len: int32(len(n.Tokens)), Shared: n.Shared, Row: kernels.None, State: int32(i), Trace: kernels.None}
		if n.Parent != kernels.None {
			node.Position = p.Nodes[n.Parent].Position + p.Nodes[n.Parent].Len
		}
		if !n.Shared {
			node.State, node.Adapter = kernels.None, 1
		}
		if n.Shared == trunks {
			node.Row, p.Tokens = int32(len(p.Tokens)), append(p.Tokens, n.Tokens...)
		}
		if i > 0 && (l.Nodes[i-1].Shared || slot%kernels.Cell+node.Len > kernels.Cell) {
			slot = (slot + kernels.Cell - 1) / kernels.Cell * kernels.Cell
		}
		node.Slot, slot = slot, slot+node.Len
		p.Nodes = append(p.Nodes, node)
	}
	if trunks {
		return p
	}
	rows := int32(len(p.Tokens))
	for _, r := range l.Reads {
		if read := (kernels.Read{Row: r.Row, First: int32(len(p.Listed)), Count: int32(len(r.Listed))}); r.Row < rows {
			if r.Likelihood {
				read.Kind = kernels.Likelihood
			}
			p.Reads, p.Listed = append(p.Reads, read), append(p.Listed, r.Listed...)
		}
	}
	p.Tapped = slices.DeleteFunc(slices.Clone(l.Tapped), func(row int32) bool { return row >= rows })
	p.Scores, p.Sampled = make([]float32, len(p.Listed)), make([]int32, len(p.Reads))
	p.Features = make([]float32, len(p.Tapped)*l.program.FeatureWidth())
	return p
}

func run(t *testing.T, runner kernels.Runner, p *kernels.Pass) *kernels.Pass {
	runner.Start(p)
	if err := runner.Wait(p); err != nil {
		t.Fatal(err)
	}
	return p
}

// learner has the trunks resident.
func (l *lesson) learner(t *testing.T, d kernels.Trainable) kernels.Learner {
	learner := must(d.Learn(l.program, kernels.Capacity{
		Rows: 128, Nodes: 32, Reads: 32, Listed: 128, Masks: 1, Slots: 8 * kernels.Cell, Traces: kernels.Cell, States: 4, InFlight: 1,
	}))
	t.Cleanup(learner.Close)
	run(t, learner, l.pass(true, len(l.Nodes)))
	return learner
}

// slopes holds an adapter's gradient by site.
type slopes map[string]*kernels.LowRank

// learn takes a pass forward and backward, and adds to sums the gradient of the "scores" or "features" loss.
func (l *lesson) learn(t *testing.T, learner kernels.Learner, p *kernels.Pass, loss string, sums slopes) slopes {
	weight := map[string]float64{loss: 1}
	g := &kernels.Gradient{
		Scores: noise(scoresSeed, len(p.Scores), weight["scores"]), Features: noise(featuresSeed, len(p.Features), weight["features"]),
		Adapter: make([]*kernels.LowRank, len(l.program.Ops)),
	}
	for _, site := range model.Sites(l.program) {
		if term := site.Term(1); term != nil && sums[site.Name] == nil {
			sums[site.Name] = &kernels.LowRank{Down: make([]float32, len(term.Down)), Up: make([]float32, len(term.Up))}
		}
		g.Adapter[slices.Index(l.program.Ops, kernels.Op(site.Project))] = sums[site.Name]
	}
	if err := learner.Backward(run(t, learner, p), g); err != nil {
		t.Fatal(err)
	}
	return sums
}

type trainer struct {
	name   string
	device func(threads int) kernels.Trainable
	// These bound the relative error of any one projection matrix's gradient, and the mean over all of them.
	worst, mean float64
}

// eachTrainer runs a check for every tiny model on every device of this machine.
func eachTrainer(t *testing.T, check func(t *testing.T, l *lesson, on trainer)) {
	trainers := []trainer{{"reference", func(threads int) kernels.Trainable { return reference.Device{Threads: threads} }, 1e-3, 1e-4}}
	for i, d := range cpu.Devices(1) {
		// Random weights amplify rounding: in float32, noise of 1% on the weights moves the gradients as far.
		trainers = append(trainers, trainer{d.Set(), func(threads int) kernels.Trainable { return cpu.Devices(threads)[i] }, 0.6, 0.25})
	}
	for _, m := range synthetic.Tiny {
		for _, on := range trainers {
			t.Run(m.Name+"/"+on.name, func(t *testing.T) { check(t, newLesson(t, m), on) })
		}
	}
}

func TestGradientsMatchAutograd(t *testing.T) {
	eachTrainer(t, func(t *testing.T, l *lesson, on trainer) {
		learner, p := l.learner(t, on.device(1)), l.pass(false, len(l.Nodes))
		var worst, mean float64
		compare := func(got []float32, want []float64, what ...any) {
			distance := relativeError(got, want)
			worst, mean = max(worst, distance), mean+distance/float64(2+len(l.Gradients))
			if !(distance <= on.worst) {
				t.Errorf("%v: %.1e from autograd, which is more than %g", what, distance, on.worst)
			}
		}
		losses := map[string]slopes{}
		for _, loss := range []string{"scores", "features"} {
			losses[loss] = l.learn(t, learner, p, loss, slopes{})
		}
		compare(p.Scores, l.Scores, "scores")
		compare(projected(dense.Of(p.Features, len(p.Features)), len(l.Features)), l.Features, "features")
		for _, want := range l.Gradients {
			values := losses[want.Loss][want.Site].Down
			if want.Up {
				values = losses[want.Loss][want.Site].Up
			}
			part := dense.Of(values, len(values)/kernels.Rank).Columns(want.From, want.To)
			compare(projected(part, len(want.Projections)), want.Projections, want.Loss, want.Site, "up:", want.Up, want.From)
		}
		if t.Logf("%.1e from autograd on average, and at most %.1e", mean, worst); !(mean <= on.mean) {
			t.Errorf("the average is more than %g", on.mean)
		}
	})
}

func TestGradientsIgnoreThreadsAndEarlierPasses(t *testing.T) {
	eachTrainer(t, func(t *testing.T, l *lesson, on trainer) {
		fresh, used := l.learner(t, on.device(1)), l.learner(t, on.device(3))
		l.learn(t, used, l.pass(false, 7), "features", slopes{})
		p := l.pass(false, len(l.Nodes))
		if !reflect.DeepEqual(l.learn(t, fresh, p, "scores", slopes{}), l.learn(t, used, p, "scores", slopes{})) {
			t.Error("three threads give other bits after another pass")
		}
	})
}

func TestOnlyTheLastPassCanBeTakenBackward(t *testing.T) {
	eachTrainer(t, func(t *testing.T, l *lesson, on trainer) {
		learner := l.learner(t, on.device(1))
		p := run(t, learner, l.pass(false, 7))
		run(t, learner, l.pass(true, len(l.Nodes))) // which writes over what the backward pass would read
		if err := learner.Backward(p, &kernels.Gradient{}); err == nil {
			t.Error("a pass before the last was taken backward")
		}
	})
}

// Real models have no terms in their first layers, where the tiny ones do.
func TestGradientsAddUpAndStopAtTheFirstTerm(t *testing.T) {
	eachTrainer(t, func(t *testing.T, l *lesson, on trainer) {
		first, p := model.Sites(l.program)[:3], l.pass(false, 7)
		for _, site := range first {
			clear(site.Term(1).Up)
		}
		once := l.learn(t, l.learner(t, on.device(1)), p, "scores", slopes{})
		for _, site := range first {
			site.Adapters = nil
		}
		learner := l.learner(t, on.device(1))
		for site, twice := range l.learn(t, learner, p, "scores", l.learn(t, learner, p, "scores", slopes{})) {
			var want []float64
			for _, slope := range slices.Concat(once[site].Down, once[site].Up) {
				want = append(want, 2*float64(slope))
			}
			if distance := relativeError(slices.Concat(twice.Down, twice.Up), want); !(distance < on.device(1).Tolerance()) {
				t.Errorf("%s is %.1e from twice its gradient", site, distance)
			}
		}
	})
}
