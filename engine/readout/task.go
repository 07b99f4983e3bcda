package readout

import (
	"errors"
	"iter"
)

// task is one line of a job's work. Tasks take turns on one goroutine: each runs until it has to wait, and when
// all wait, what they asked for goes to the device as one round.
type task struct {
	*Job
	wait func() error
}

var errAbandoned = errors.New("another field failed")

// each runs n tasks side by side, and stops at the first error.
func (t task) each(n int, run func(t task, i int) error) (err error) {
	if n == 1 {
		return run(t, 0)
	}
	var waiting []func() (struct{}, bool)
	for i := 0; i < n && err == nil; i++ {
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			failure := run(task{t.Job, func() error {
				if !yield(struct{}{}) {
					return errAbandoned
				}
				return nil
			}}, i)
			if err == nil {
				err = failure
			}
		})
		defer stop()
		if _, waits := resume(); waits {
			waiting = append(waiting, resume)
		}
	}
	for len(waiting) > 0 && err == nil {
		err = t.wait()
		round := waiting
		waiting = waiting[:0]
		for i := 0; i < len(round) && err == nil; i++ {
			if _, waits := round[i](); waits {
				waiting = append(waiting, round[i])
			}
		}
	}
	return err
}
