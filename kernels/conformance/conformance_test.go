package conformance_test

import (
	"slices"
	"strings"
	"testing"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/reference"
)

func TestReferencePasses(t *testing.T) {
	for _, c := range conformance.Suite() {
		t.Run(c.Name, func(t *testing.T) {
			if _, err := c.Accuracy(reference.Device{}); err != nil {
				t.Error(err)
			}
			if err := c.Invariance(reference.Device{Threads: 1}, reference.Device{Threads: 3}); err != nil {
				t.Error(err)
			}
		})
	}
}

// faulty is the reference with a fault in how it reads a pass.
type faulty struct {
	reference.Device
	kernels.Runner
	fault func(*kernels.Pass)
}

func (f faulty) Load(p *kernels.Program, c kernels.Capacity) (_ kernels.Runner, err error) {
	f.Runner, err = f.Device.Load(p, c)
	return f, err
}

func (f faulty) Start(p *kernels.Pass) {
	spoiled := *p
	f.fault(&spoiled)
	f.Runner.Start(&spoiled)
}

func TestSuiteCatchesFaults(t *testing.T) {
	for _, tc := range []struct {
		name, op string
		fault    func(*kernels.Pass)
	}{
		{"a branch loses its parent's state", "deltanet", func(p *kernels.Pass) {
			p.Nodes[len(p.Nodes)-1].Parent = kernels.None
		}},
		{"a state leaks from the node before", "deltanet", func(p *kernels.Pass) {
			for n := range p.Nodes {
				if p.Nodes[n].Live() && p.Nodes[n].Parent == kernels.None {
					p.Nodes[n].Parent = int32(n - 1)
				}
			}
		}},
		{"two nodes share slots", "attention", func(p *kernels.Pass) {
			if n := &p.Nodes[len(p.Nodes)-3]; !p.Nodes[0].Live() {
				n.Slot = 0
			}
		}},
		{"a node takes another adapter", "project", func(p *kernels.Pass) {
			for n := range p.Nodes {
				p.Nodes[n].Adapter = min(p.Nodes[n].Adapter, 3)
			}
		}},
		{"features come in the order of rows", "tap", func(p *kernels.Pass) {
			p.Tapped = slices.Sorted(slices.Values(p.Tapped))
		}},
		{"the mask is ignored", "readout", func(p *kernels.Pass) {
			for i := range p.Masks {
				p.Masks[i] = ^uint32(0)
			}
		}},
		{"the temperature is ignored", "readout", func(p *kernels.Pass) {
			for i := range p.Reads {
				p.Reads[i].Temperature = 0
			}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var cases []conformance.Case
			for _, c := range conformance.Suite() {
				if strings.HasPrefix(c.Name, tc.op) {
					cases = append(cases, c)
				}
			}
			err := conformance.SelfTest(faulty{fault: tc.fault}, cases)
			if err == nil || !strings.Contains(err.Error(), tc.op) {
				t.Errorf("got %v, want an error naming %s", err, tc.op)
			}
		})
	}
}
