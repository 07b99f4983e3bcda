//go:build cuda

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"deg/kernels"
)

// learner is a Runner whose graphs also keep each operation's input. Its backward pass is queued launch by launch.
type learner struct {
	*Runner
	backward *backward
	// gradient is pinned, and follows the backward pass's.
	gradient []byte
	last     *kernels.Pass
}

// Learn implements kernels.Trainable.
func (d *Device) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	if firstAdapted(p) < 0 {
		return nil, errors.New("the program has no adapter to train")
	}
	r, err := d.load(p, c, true)
	if err != nil {
		return nil, err
	}
	l := &learner{Runner: r, backward: r.program.backward}
	err = l.attempt(func() (err error) {
		if l.gradient, err = allocatePinned(l.backward.gradientValues * wideBytes); err != nil {
			return err
		}
		return l.queue.run(l.backward.transposes...)
	})
	if err == nil {
		err = l.Refresh()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// attempt runs f on the device, unless something has failed before.
func (l *learner) attempt(f func() error) error {
	if l.err == nil {
		l.err = l.device.inContext(f)
	}
	if l.err != nil {
		return fmt.Errorf("%s: %w", l.device.Name(), l.err)
	}
	return nil
}

func (l *learner) Start(p *kernels.Pass) {
	l.last = p
	l.Runner.Start(p)
}

func (l *learner) Refresh() error {
	return l.attempt(func() (err error) {
		for _, s := range l.backward.sites {
			err = cmp.Or(err, upload(l.queue, s.forward, packTerm(s.term.Down, s.term.Up)), upload(l.queue, s.mirrored, packTerm(s.term.Up, s.term.Down)))
		}
		return err
	})
}

func upload[T any](q queue, to address, items []T) error {
	if len(items) == 0 {
		return nil
	}
	return q.write(to, bytesOf(items))
}

func (l *learner) Backward(p *kernels.Pass, g *kernels.Gradient) error {
	if p != l.last || !p.Learns() || l.waited != l.started {
		return errors.New("only the last pass that had the adapter throughout can be taken backward")
	}
	l.last = nil
	b, plan, q := l.backward, &l.backward.plan, l.queue
	err := l.attempt(func() error {
		if err := plan.build(p, g.Scores, &l.plan, l.program.limits); err != nil {
			return err
		}
		return cmp.Or(
			upload(q, b.paths, plan.paths), upload(q, b.walk, plan.walk), upload(q, b.trees, plan.trees),
			upload(q, b.reads, plan.reads), upload(q, b.listed, plan.listed), upload(q, b.features, g.Features),
			q.run(b.launchesFor(&l.plan)...), q.download(l.gradient, b.gradient), q.Synchronize())
	})
	if err != nil {
		return err
	}
	values := unsafe.Slice((*float32)(unsafe.Pointer(&l.gradient[0])), b.gradientValues)
	for _, s := range b.sites {
		from := values[s.gradient:]
		for _, sums := range [][]float32{g.Adapter[s.op].Down, g.Adapter[s.op].Up} {
			for i := range sums {
				sums[i] += from[i]
			}
			from = from[len(sums):]
		}
	}
	return nil
}

func (l *learner) Close() {
	_ = l.device.inContext(func() error {
		_ = l.queue.Synchronize() // as in the Runner's, these fail only after a fault
		freePinned(l.gradient)
		return nil
	})
	l.Runner.Close()
}
