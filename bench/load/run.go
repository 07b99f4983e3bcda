package load

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Load is how hard and how long to send.
type Load struct {
	// Clients each send their next request when the last has ended. With a Rate, requests are due at that many a
	// second whatever the server does, and Clients bounds the open ones.
	Clients int
	Rate    float64
	// No request starts after Duration, nor after this many Requests. Either may be 0, for no bound.
	Duration time.Duration
	Requests int
	// Check, unless nil, is given each outcome, one at a time.
	Check func(index int, o Outcome)
}

// Run sends requests and waits for all of them. Those that the end of ctx cuts off are not counted.
func Run(ctx context.Context, source Source, l Load) Report {
	r := &run{Load: l, started: time.Now()}
	if l.Rate > 0 {
		r.open(ctx, source)
	} else {
		r.closed(ctx, source)
	}
	r.senders.Wait()
	return r.report()
}

// AnswerAll is Run for a run in which every request has to be answered.
func AnswerAll(ctx context.Context, source Source, l Load) (Report, error) {
	r := Run(ctx, source, l)
	if r.Refused+r.Failed > 0 {
		return r, fmt.Errorf("%d requests were refused and %d failed: %s", r.Refused, r.Failed, r.FirstFailure)
	}
	return r, ctx.Err()
}

type run struct {
	Load
	started time.Time
	senders sync.WaitGroup

	mutex sync.Mutex
	tally
}

func (r *run) over(ctx context.Context, index int, at time.Time) bool {
	return ctx.Err() != nil || r.Requests > 0 && index >= r.Requests || r.Duration > 0 && at.Sub(r.started) >= r.Duration
}

func (r *run) send(ctx context.Context, index int, send func(context.Context) Outcome, since time.Time) Outcome {
	o := send(ctx)
	took := time.Since(since)
	if o.Err != nil && ctx.Err() != nil {
		return o
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.add(o, took); r.Check != nil {
		r.Check(index, o)
	}
	return o
}

// closed has clients that pause after a failure, as the SDKs do, so that refusals are not a busy loop.
func (r *run) closed(ctx context.Context, source Source) {
	const shortestPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	var next atomic.Int64
	for range r.Clients {
		r.senders.Go(func() {
			for index := int(next.Add(1) - 1); !r.over(ctx, index, time.Now()); index = int(next.Add(1) - 1) {
				send := source(index)
				if o := r.send(ctx, index, send, time.Now()); o.Status != http.StatusOK {
					resume := time.Now().Add(min(max(o.RetryAfter, shortestPause), longestPause))
					if r.over(ctx, int(next.Load()), resume) {
						return
					}
					sleepUntil(ctx, resume)
				}
			}
		})
	}
}

// open times each request from when it was due, so that a stall counts against every request that it delayed.
func (r *run) open(ctx context.Context, source Source) {
	slots := make(chan struct{}, r.Clients)
	for index := 0; ; index++ {
		due := r.started.Add(time.Duration(float64(index) / r.Rate * float64(time.Second)))
		if r.over(ctx, index, due) {
			return
		}
		send := source(index)
		sleepUntil(ctx, due)
		slots <- struct{}{}
		r.senders.Go(func() {
			defer func() { <-slots }()
			r.send(ctx, index, send, due)
		})
	}
}

func sleepUntil(ctx context.Context, at time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(at)):
	}
}
