package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// pool spreads tasks over threads. A pass has hundreds of steps of a few microseconds, far less than it takes to
// wake a thread, so helpers spin between steps and sleep only once the work has stopped.
type pool struct {
	workers  []*worker // the first belongs to the caller
	current  atomic.Pointer[job]
	sleepers atomic.Int32
	wake     sync.Cond
	stopped  sync.WaitGroup
}

type job struct {
	task       func(w *worker, i int) // nil stops the helpers
	n          int32
	next, done atomic.Int32
	fault      atomic.Pointer[any]
}

const spinTime = 300 * time.Microsecond

func newPool(threads int) *pool {
	p := &pool{wake: sync.Cond{L: &sync.Mutex{}}}
	for i := range threads {
		w := &worker{}
		p.workers = append(p.workers, w)
		if i > 0 {
			p.stopped.Go(func() { p.help(w) })
		}
	}
	return p
}

// each runs task for 0 to n-1 and returns when all have ended. A panic in any is raised here.
func (p *pool) each(n int, task func(w *worker, i int)) {
	if n == 1 {
		task(p.workers[0], 0)
		return
	}
	j := &job{task: task, n: int32(n)}
	p.publish(j)
	j.work(p.workers[0])
	for spins := 1; j.done.Load() < j.n; spins++ {
		if spins%(1<<16) == 0 {
			runtime.Gosched()
		}
	}
	if fault := j.fault.Load(); fault != nil {
		panic(*fault)
	}
}

// split runs task on about equal parts of 0 to n-1, none smaller than least unless n is.
func (p *pool) split(n, least int, task func(w *worker, from, to int)) {
	parts := max(1, min(n/least, 4*len(p.workers)))
	p.each(parts, func(w *worker, i int) { task(w, n*i/parts, n*(i+1)/parts) })
}

func (p *pool) publish(j *job) {
	p.current.Store(j)
	if p.sleepers.Load() > 0 {
		p.wake.L.Lock()
		p.wake.Broadcast()
		p.wake.L.Unlock()
	}
}

func (j *job) work(w *worker) {
	for i := j.next.Add(1) - 1; i < j.n; i = j.next.Add(1) - 1 {
		j.run(w, int(i))
	}
}

func (j *job) run(w *worker, i int) {
	defer func() {
		if fault := recover(); fault != nil {
			j.fault.Store(new(fault))
		}
		j.done.Add(1)
	}()
	j.task(w, i)
}

func (p *pool) help(w *worker) {
	for j := p.after(nil); j.task != nil; j = p.after(j) {
		j.work(w)
	}
}

// after waits for a job other than last.
func (p *pool) after(last *job) *job {
	for start := time.Now(); time.Since(start) < spinTime; {
		for range 1 << 12 {
			if j := p.current.Load(); j != last {
				return j
			}
		}
	}
	p.wake.L.Lock()
	defer p.wake.L.Unlock()
	p.sleepers.Add(1)
	defer p.sleepers.Add(-1)
	for p.current.Load() == last {
		p.wake.Wait()
	}
	return p.current.Load()
}

func (p *pool) close() {
	p.publish(&job{})
	p.stopped.Wait()
}
