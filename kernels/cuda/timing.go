//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"errors"
	"math"
	"time"

	"gorgonia.org/cu"

	"deg/kernels"
)

// time gives the shortest of a few runs of launches as a graph, by the device's clock.
func (q queue) time(launches []launch, runs int) (time.Duration, error) {
	g, err := q.capture(launches)
	defer g.destroy()
	if err != nil {
		return 0, err
	}
	var events [2]cu.Event
	for i := range events {
		if events[i], err = cu.MakeEvent(cu.DefaultEvent); err != nil {
			return 0, err
		}
		defer cu.DestroyEvent(&events[i]) //nolint:errcheck // it fails only after an error that is reported
	}
	best := math.Inf(1)
	for range runs {
		if err := errors.Join(events[0].Record(q.Stream), q.replay(g), events[1].Record(q.Stream), events[1].Synchronize()); err != nil {
			return 0, err
		}
		milliseconds, err := events[0].Elapsed(events[1])
		if err != nil {
			return 0, err
		}
		best = min(best, milliseconds)
	}
	return time.Duration(best * float64(time.Millisecond)), nil
}

// tune times the plausible tiles for each shape of product and each bucket. A trial runs several layers' products
// in a row, so that their weights come from memory and not from L2, as in a pass. What is left when the time is up
// keeps its estimated tile.
func (r *Runner) tune(sizes []int) error {
	const allowed, layers, runs = 3 * time.Second, 12, 2
	shapes := map[string][]*product{}
	for _, p := range r.program.products {
		shapes[p.label] = append(shapes[p.label], p)
	}
	deadline := time.Now().Add(allowed)
	for _, rows := range sizes {
		for _, alike := range shapes {
			first, best := alike[0], time.Duration(math.MaxInt64)
			fastest := first.tileFor(rows)
			bound := 2 * first.estimate(fastest, rows)
			for _, t := range first.tiles {
				if first.estimate(t, rows) > bound {
					continue
				}
				if time.Now().After(deadline) {
					return nil
				}
				var launches []launch
				for _, p := range alike[:min(len(alike), layers)] {
					params := p.params
					params.liveRows, params.rows = 0, C.int32_t(min(rows, r.program.capacity.Rows))
					launches = append(launches, p.launch(t, params))
				}
				taken, err := r.queue.time(launches, runs)
				if err != nil {
					return err
				}
				if taken < best {
					best, fastest = taken, t
				}
			}
			for _, p := range alike {
				p.tuned[rows] = fastest
			}
		}
	}
	return nil
}

// Timing is the time of one kind of launch in a pass.
type Timing struct {
	Kernel, Shape    string
	Launches, Blocks int
	Each             time.Duration
}

// Profile runs a pass, and then times each kind of launch in it: all launches of the kind as one graph, the best of
// five runs. It spoils what the runner stores.
func (r *Runner) Profile(p *kernels.Pass) ([]Timing, error) {
	r.Start(p)
	if err := r.Wait(p); err != nil {
		return nil, err
	}
	var timings []Timing
	kinds := map[[2]string][]launch{}
	for _, l := range append(r.program.launches(r.plan.bucket()), r.program.readout.launches(&r.plan.reads)...) {
		kind := [2]string{l.kernel.name, l.label}
		if kinds[kind] == nil {
			timings = append(timings, Timing{Kernel: l.kernel.name, Shape: l.label, Blocks: l.blocks})
		}
		kinds[kind] = append(kinds[kind], l)
	}
	return timings, r.device.inContext(func() error {
		for i := range timings {
			t := &timings[i]
			launches := kinds[[2]string{t.Kernel, t.Shape}]
			taken, err := r.queue.time(launches, 5)
			if err != nil {
				return err
			}
			t.Launches, t.Each = len(launches), taken/time.Duration(len(launches))
		}
		return nil
	})
}
