package conformance_test

import (
	"strings"
	"testing"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/cpu"
	"deg/kernels/reference"
)

func TestHostDevicesLearn(t *testing.T) {
	devices := []kernels.Trainable{reference.Device{Threads: 3}}
	for _, d := range cpu.Devices(2) {
		devices = append(devices, d)
	}
	for _, lesson := range conformance.Lessons() {
		for _, d := range devices {
			worst, err := lesson.Accuracy(d)
			if err != nil {
				t.Error(err)
			}
			t.Logf("%s on %s: %.2g", lesson.Name, d.Name(), worst)
		}
	}
}

// faultyLearner is the reference with a GPU's tolerance, and a fault in what it is asked or what it answers.
type faultyLearner struct {
	reference.Device
	kernels.Learner
	before, after func(*kernels.Gradient)
}

func (faultyLearner) Tolerance() float64 { return 0.01 }

func (s faultyLearner) Learn(p *kernels.Program, c kernels.Capacity) (_ kernels.Learner, err error) {
	s.Learner, err = s.Device.Learn(p, c)
	return s, err
}

func (s faultyLearner) Backward(p *kernels.Pass, g *kernels.Gradient) error {
	s.before(g)
	defer s.after(g)
	return s.Learner.Backward(p, g)
}

func TestLessonsCatchFaults(t *testing.T) {
	const firstProduct = 2
	nothing, calls := func(*kernels.Gradient) {}, float32(0)
	for _, tc := range []struct {
		name, want    string
		before, after func(*kernels.Gradient)
	}{
		{"taps are ignored", "is wrong", func(g *kernels.Gradient) { clear(g.Features) }, nothing},
		{"the last read is ignored", "is wrong", func(g *kernels.Gradient) { clear(g.Scores[len(g.Scores)-3:]) }, nothing},
		{"the gradient is overwritten", "is wrong", func(g *kernels.Gradient) { clear(g.Adapter[firstProduct].Up) }, nothing},
		{"one gate has no gradient", "is wrong", nothing, func(g *kernels.Gradient) {
			up := g.Adapter[firstProduct].Up
			for k := range kernels.Rank {
				up[(k+1)*len(up)/kernels.Rank-2] = 1
			}
		}},
		{"the bits vary", "other bits", nothing, func(g *kernels.Gradient) {
			calls++
			g.Adapter[firstProduct].Down[0] += calls / 1000
		}},
	} {
		_, err := conformance.Lessons()[1].Accuracy(faultyLearner{before: tc.before, after: tc.after})
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.want)
		}
	}
}
