package main

import (
	"bytes"
	"context"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"deg/bench/load"
	"deg/bench/results"
	"deg/bench/target"
)

// trial is some requests of one job.
type trial struct {
	name string
	job  load.Job
	// warmUp, unless nil, gives a short request with the same schema, which is not timed.
	warmUp            load.Job
	clients, requests int
}

// seed gives each row texts that no cache has seen.
func (w *wide) seed(t trial, way string) uint64 {
	hash := fnv.New64a()
	hash.Write(fmt.Append(nil, w.Seed, t.name, t.clients, way))
	return hash.Sum64()
}

// timed checkpoints a measurement.
func (w *wide) timed(system string, t trial, measure func() (timing, error)) (timing, error) {
	return results.Measured(w.bench.Saved, fmt.Sprint("wide ", system, " ", t.name, " ", t.clients, t.requests, w.Seed), measure)
}

// post sends a trial to a server, and gives up after patience unless that is 0.
func post(ctx context.Context, to load.Target, t trial, seed uint64, patience time.Duration) (timing, error) {
	if t.warmUp != nil {
		load.Run(ctx, to.Source(t.warmUp, seed+1, 0), load.Load{Clients: 1, Requests: 1})
	}
	limited, cancel := ctx, func() {}
	if patience > 0 {
		limited, cancel = context.WithTimeout(ctx, patience)
	}
	defer cancel()
	var cut int
	r := load.Run(limited, to.Source(t.job, seed, 0), load.Load{Clients: t.clients, Requests: t.requests, Check: func(_ int, o load.Outcome) {
		if to.API.Path == load.ChatPath && bytes.Contains(o.Body, []byte(`"finish_reason":"length"`)) {
			cut++
		}
	}})
	return timingOf(r, t, cut), ctx.Err()
}

// timingOf sums up a run in which so many replies ended at the limit of tokens.
func timingOf(r load.Report, t trial, cut int) (result timing) {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	switch result.Stopped = r.Answered+r.Refused+r.Failed < t.requests; {
	case result.Stopped:
		result.Milliseconds = 1000 * r.Seconds / float64(t.requests)
	case t.clients > 1 && r.Answered > 0:
		result.Milliseconds = 1000 / r.RequestsPerSecond
		note(true, "p50 %.0f ms, p99 %.0f ms", r.P50, r.P99)
	default:
		result.Milliseconds = r.P50
	}
	note(cut > 0, "%d ran out of tokens", cut)
	note(r.Refused > 0, "%d got 429", r.Refused)
	note(r.Failed > 0, "%d failed: %.110s", r.Failed, strings.NewReplacer(`\`, "", "|", "/").Replace(r.FirstFailure))
	result.Note = strings.Join(notes, "; ")
	return result
}

// peer times llama-server, which is started for each trial so that none waits for work that another abandoned.
func (w *wide) peer(ctx context.Context, t trial, deg timing) (timing, error) {
	return w.timed(fmt.Sprint("llama.cpp ", w.Checkpoint, " ", w.Patience), t, func() (timing, error) {
		const reach, allTokens, mostSlots = 8192, 32768, 16
		seed := w.seed(t, "fill")
		example := t.job(seed, 0)
		written := writingRoom(example.Questions)
		api := load.Chat(written)
		slotTokens := min(reach, len(api.Encode("", example))/2+written)
		start := time.Now()
		s, err := w.bench.StartPeer(ctx, w.Checkpoint, min(t.clients, mostSlots, allTokens/slotTokens), slotTokens)
		if err != nil {
			return timing{}, err
		}
		defer s.Stop()
		startUp := target.Milliseconds(time.Since(start))
		if t.warmUp != nil { // one token is enough to have the schema read
			load.Run(ctx, load.Target{URL: s.URL, API: load.Chat(1)}.Source(t.warmUp, seed+1, 0), load.Load{Clients: 1, Requests: 1})
			t.warmUp = nil
		}
		twiceDeg := time.Duration(2 * deg.Milliseconds * float64(t.requests) * float64(time.Millisecond))
		result, err := post(ctx, load.Target{URL: s.URL, API: api}, t, seed, max(w.Patience, twiceDeg))
		result.StartUp = startUp
		return result, err
	})
}

// writingRoom is enough tokens for a whole answer. A small model often writes on until they run out.
func writingRoom(questions []load.Question) int {
	tokens := 16
	for _, q := range questions {
		switch q.Kind {
		case load.Generate:
			tokens += q.MaxTokens
		case load.Rows, load.Labels:
			tokens += 256
		default:
			tokens += 24
		}
	}
	return tokens
}
