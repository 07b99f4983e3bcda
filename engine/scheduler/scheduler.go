package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"deg/kernels"
)

// Settings are the same for every replica.
type Settings struct {
	Program  *kernels.Program
	Capacity kernels.Capacity
	// Prefix comes before every context. It is read once and never evicted.
	Prefix []int32
	// CacheBytes bounds the device memory that contexts keep between requests.
	CacheBytes int64
	// Observe, unless nil, is told of each pass. It must be quick.
	Observe func(PassStats)
}

// PassStats describes a pass that has ended.
type PassStats struct {
	Rows, Trees int
	Duration    time.Duration
}

// Scheduler is one queue in front of one or more replicas of a model.
type Scheduler struct {
	settings  Settings
	recurrent bool
	replicas  []*replica

	mutex sync.Mutex // guards queue and the replicas' claimed
	queue []*waiter
}

// Shape is what a tree needs set aside.
type Shape struct {
	Contexts [][]int32
	// Branch bounds the tokens on any one path below a context.
	Branch int
}

// claim is the memory promised to trees, which is what lets each of them finish.
type claim struct{ pages, branchPages, states int }

func (c *claim) add(other claim, times int) {
	c.pages, c.states = c.pages+times*other.pages, c.states+times*other.states
}

type waiter struct {
	claim    claim
	admitted chan *replica
}

// ErrTooLarge is returned for a tree that would not fit an idle device.
var ErrTooLarge = errors.New("the request does not fit the device's memory")

var errClosed = errors.New("the engine is closed")

// New starts a scheduler, which takes over the runners.
func New(runners []kernels.Runner, settings Settings) *Scheduler {
	s := &Scheduler{settings: settings, recurrent: settings.Program.Recurrent()}
	for _, runner := range runners {
		s.replicas = append(s.replicas, startReplica(s, runner))
	}
	return s
}

func pagesFor(tokens int) int { return (tokens + kernels.Cell - 1) / kernels.Cell }

func (s *Scheduler) claimFor(shape Shape) claim {
	// A path may start part of the way into one page and move to another where it begins to step.
	c := claim{branchPages: pagesFor(shape.Branch) + 2}
	c.pages, c.states = c.branchPages, 2 // a pair to step between
	for _, tokens := range shape.Contexts {
		c.pages, c.states = c.pages+pagesFor(len(tokens)), c.states+min(1, len(tokens))
	}
	if !s.recurrent {
		c.states = 0
	}
	return c
}

func (s *Scheduler) fits(claimed, c claim) bool {
	capacity := s.settings.Capacity
	return claimed.pages+c.pages+pagesFor(len(s.settings.Prefix)) <= capacity.Slots/kernels.Cell &&
		(c.states == 0 || claimed.states+c.states < capacity.States) // the prefix has one
}

// Fits reports whether Open could ever succeed for the shape.
func (s *Scheduler) Fits(shape Shape) bool { return s.fits(claim{}, s.claimFor(shape)) }

// Open waits until a replica has memory for a tree, and starts it there. A goroutine that has a tree open must
// not wait here for another.
func (s *Scheduler) Open(ctx context.Context, shape Shape) (*Tree, error) {
	if !s.Fits(shape) {
		return nil, ErrTooLarge
	}
	w := &waiter{claim: s.claimFor(shape), admitted: make(chan *replica, 1)}
	s.mutex.Lock()
	s.queue = append(s.queue, w)
	s.admit()
	s.mutex.Unlock()
	select {
	case r := <-w.admitted:
		return r.open(shape, w.claim), nil
	case <-ctx.Done():
	}
	s.mutex.Lock()
	s.queue = slices.DeleteFunc(s.queue, func(other *waiter) bool { return other == w })
	s.admit()
	s.mutex.Unlock()
	if len(w.admitted) > 0 {
		s.release(<-w.admitted, w.claim)
	}
	return nil, ctx.Err()
}

// isLarge tells the trees that may hold their memory for minutes.
func (s *Scheduler) isLarge(c claim) bool { return c.pages > s.settings.Capacity.Slots/kernels.Cell/32 }

// admit goes in order of arrival, except that small trees overtake one that has to wait for large ones to end.
func (s *Scheduler) admit() {
	var waits, waitsForSmall bool
	s.queue = slices.DeleteFunc(s.queue, func(w *waiter) bool {
		if waitsForSmall || waits && s.isLarge(w.claim) {
			return false
		}
		r := s.leastLoaded(w.claim)
		if r == nil {
			waits = true
			waitsForSmall = slices.ContainsFunc(s.replicas, func(r *replica) bool { return s.fits(r.claimedByLarge, w.claim) })
			return false
		}
		s.account(r, w.claim, 1)
		w.admitted <- r
		return true
	})
}

func (s *Scheduler) account(r *replica, c claim, times int) {
	if r.claimed.add(c, times); s.isLarge(c) {
		r.claimedByLarge.add(c, times)
	}
}

// leastLoaded passes over failed replicas, unless all have failed: the tree then gets their error.
func (s *Scheduler) leastLoaded(c claim) (best *replica) {
	working := slices.ContainsFunc(s.replicas, func(r *replica) bool { return r.failure.Load() == nil })
	for _, r := range s.replicas {
		if (r.failure.Load() == nil) == working && s.fits(r.claimed, c) && (best == nil || r.claimed.pages < best.claimed.pages) {
			best = r
		}
	}
	return best
}

func (s *Scheduler) release(r *replica, c claim) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.account(r, c, -1)
	s.admit()
}

// Err is nil while every replica works.
func (s *Scheduler) Err() error {
	for i, r := range s.replicas {
		if err := r.failure.Load(); err != nil {
			return fmt.Errorf("replica %d: %w", i, *err)
		}
	}
	return nil
}

// Close fails the open trees and closes the runners.
func (s *Scheduler) Close() {
	for _, r := range s.replicas {
		r.mutex.Lock()
		r.fail(errClosed)
		r.mutex.Unlock()
		<-r.stopped
	}
}
