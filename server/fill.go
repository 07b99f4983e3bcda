package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"deg/engine"
	"deg/schema"
	"deg/server/dialect"
)

// request is a body that has been read, translated and costed.
type request struct {
	*model
	call *dialect.Call
	jobs []*engine.Job
	work int
}

func (r request) modelID() string { return r.info.Models[r.call.Model].ID }

func (s *Server) serveFill(x *exchange) (any, *dialect.Fault) {
	return s.withRequest(x, func(ctx context.Context, r request) (any, *dialect.Fault) {
		done, fault := s.queue.admit(r.work)
		if fault != nil {
			return nil, fault
		}
		defer done()
		results, fault := s.runAll(ctx, x, r)
		if fault != nil {
			return nil, fault
		}
		return r.call.Answer(results)
	})
}

func (s *Server) servePlan(x *exchange) (any, *dialect.Fault) {
	return s.withRequest(x, func(_ context.Context, r request) (any, *dialect.Fault) {
		return r.call.Describe(r.modelID(), r.jobs[0]), nil
	})
}

// withRequest takes a request through the intake and hands it on, for as long as its client stays.
func (s *Server) withRequest(x *exchange, then func(context.Context, request) (any, *dialect.Fault)) (any, *dialect.Fault) {
	m, fault := s.loaded()
	if fault != nil {
		return nil, fault
	}
	ticket := &ticket{intake: s.intake}
	defer ticket.leave()
	body, fault := s.receive(x, ticket)
	if fault != nil {
		return nil, fault
	}
	ctx, stop := whileConnected(s.work, x.Conn())
	defer stop()
	if body, fault = s.decode(ctx, x, ticket, body); fault != nil {
		return nil, fault
	}
	r := request{model: m}
	if r.call, fault = m.translator.Read(x.route.dialect, body); fault != nil {
		return nil, fault
	}
	var err error
	if r.jobs, r.work, err = m.prepare(ctx, r.call); err != nil {
		return nil, s.blame(ctx, x, r.call, len(r.jobs), err)
	}
	ticket.leave()
	return then(ctx, r)
}

// prepare costs each text, and holds a batch to the limit of one request. An error belongs to the text after the
// jobs that come with it.
func (m *model) prepare(ctx context.Context, call *dialect.Call) (jobs []*engine.Job, work int, err error) {
	for _, text := range call.Texts {
		job, err := m.Prepare(engine.Request{Text: text, Plan: call.Plan, Options: call.Options, Model: call.Model})
		if err = errors.Join(err, ctx.Err()); err != nil {
			return jobs, 0, err
		}
		if work += max(1, job.Cost.Work); work > m.info.Limits.Work {
			return jobs, 0, &schema.Error{Code: schema.OverLimit, Message: fmt.Sprintf(
				"the batch costs %d tokens of work up to this item, which exceeds the token limit of %d; split it", work, m.info.Limits.Work)}
		}
		jobs = append(jobs, job)
	}
	return jobs, work, nil
}

// blame turns the engine's error for one text into a fault.
func (s *Server) blame(ctx context.Context, x *exchange, call *dialect.Call, text int, err error) *dialect.Fault {
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		return call.Blame(text, refusal)
	}
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	return s.internal(x, err)
}

func (s *Server) runAll(ctx context.Context, x *exchange, r request) (results []dialect.Result, fault *dialect.Fault) {
	x.ran, x.model, results = time.Now(), r.modelID(), make([]dialect.Result, len(r.jobs))
	if len(r.jobs) == 1 {
		s.lastSingle.Store(int64(x.ran.Sub(s.started)))
		results[0], fault = s.run(ctx, x, r, 0)
	} else {
		fault = s.runBatch(ctx, x, r, results)
	}
	for _, result := range results {
		if result.Reply != nil {
			sum, u := &x.usage, result.Usage
			sum.PromptTokens, sum.GeneratedTokens = sum.PromptTokens+u.PromptTokens, sum.GeneratedTokens+u.GeneratedTokens
			sum.CachedTokens += u.CachedTokens
			sum.Compute, sum.Queued = max(sum.Compute, u.Compute), max(sum.Queued, u.Queued)
			s.metrics.observeText(x.model, u)
		}
	}
	return results, fault
}

// batchWeight is how much of a batch's room, which is two passes, one of its texts takes. The engine shares itself
// out by text, so while single requests are coming a batch keeps to a quarter of a pass, as one long text does.
func (s *Server) batchWeight(work, passTokens int) int64 {
	const recently = 5 * time.Second
	if last := time.Duration(s.lastSingle.Load()); last > 0 && time.Since(s.started)-last < recently {
		return int64(min(8*work, 2*passTokens))
	}
	return int64(min(work, 2*passTokens/3))
}

// runBatch gives the engine a few texts at a time. The first fault stops the rest.
func (s *Server) runBatch(ctx context.Context, x *exchange, r request, results []dialect.Result) *dialect.Fault {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first atomic.Pointer[dialect.Fault]
	var running sync.WaitGroup
	room := semaphore.NewWeighted(int64(2 * r.passTokens()))
	for i, job := range r.jobs {
		weight := s.batchWeight(max(1, job.Cost.Work), r.passTokens())
		if room.Acquire(ctx, weight) != nil {
			first.CompareAndSwap(nil, stopped(ctx))
			break
		}
		running.Go(func() {
			defer room.Release(weight)
			var fault *dialect.Fault
			if results[i], fault = s.run(ctx, x, r, i); fault != nil {
				first.CompareAndSwap(nil, fault)
				cancel()
			}
		})
	}
	running.Wait()
	return first.Load()
}

func (s *Server) run(ctx context.Context, x *exchange, r request, text int) (result dialect.Result, fault *dialect.Fault) {
	defer s.survive(x, &fault)
	reply, err := r.Run(ctx, r.jobs[text])
	if reply == nil {
		return result, s.blame(ctx, x, r.call, text, err)
	}
	unfillable, _ := errors.AsType[*schema.Error](err)
	return dialect.Result{Reply: reply, Unfillable: unfillable}, nil
}
