package server

import (
	"sync"
	"time"

	"deg/server/dialect"
)

// queue is the one bound on admitted work, in the units of engine.Cost.Work. A request of more than half the bound
// counts as half and only one such is admitted at a time, so it can neither shut out short ones nor be too large
// for an idle server.
type queue struct {
	mutex sync.Mutex
	queueState
	oversized bool
	// latency is a moving average of how long admitted requests take.
	latency time.Duration
}

type queueState struct{ bound, requests, work, counted int }

func (q *queue) setBound(bound int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.bound = bound
}

func (q *queue) state() queueState {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.queueState
}

// admit takes in a request's work, and gives what to call once that is done.
func (q *queue) admit(work int) (done func(), fault *dialect.Fault) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	counted := min(work, (q.bound+1)/2)
	oversized := counted < work
	if q.counted+counted > q.bound || oversized && q.oversized {
		return nil, dialect.Refusal(dialect.Overloaded, "the server has %d tokens of work queued, and no room for %d more; try again shortly", q.work, work)
	}
	q.requests, q.work, q.counted, q.oversized = q.requests+1, q.work+work, q.counted+counted, q.oversized || oversized
	admitted := time.Now()
	return func() {
		q.mutex.Lock()
		defer q.mutex.Unlock()
		q.requests, q.work, q.counted, q.oversized = q.requests-1, q.work-work, q.counted-counted, q.oversized && !oversized
		q.latency += (time.Since(admitted) - q.latency) / 8
	}, nil
}

// retryAfter is about when half the queue will have gone. Some clients give up on a wait of more than 2 seconds.
func (q *queue) retryAfter() time.Duration {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return min(max(q.latency/2, 500*time.Millisecond), 2*time.Second)
}
