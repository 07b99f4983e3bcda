package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"deg/bench/load"
	"deg/bench/results"
)

// overload sends five times what the server can take. The default inputs are several times what the context cache
// holds, so they cost what new ones would.
func (b *bench) overload(ctx context.Context) error {
	s, err := b.startDeg(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	api, job := load.APIs["systemone"], load.Jobs["triage"]
	inputs, alone := load.Target{URL: s.URL, API: api}.Source(job, 0, b.SoakInputs), make([][]byte, b.SoakInputs)
	if _, err := load.AnswerAll(ctx, inputs, load.Load{Clients: 1, Requests: b.SoakInputs, Check: func(i int, o load.Outcome) { alone[i] = o.Body }}); err != nil {
		return err
	}
	capacity, err := load.AnswerAll(ctx, b.fresh(s, api, job), load.Load{Clients: 16, Requests: b.Requests / 3})
	if err != nil {
		return err
	}

	const quarters, samples = 4, 10
	var peaks [quarters]float64
	var sampling errgroup.Group
	sampling.Go(func() error {
		for i := 0; i < quarters*samples && ctx.Err() == nil; i++ {
			time.Sleep(b.Soak / (quarters * samples))
			resident, err := metric(s, "process_resident_memory_bytes")
			if peaks[i/samples] = max(peaks[i/samples], resident/1e6); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	differing := 0
	r := load.Run(ctx, inputs, load.Load{Clients: 4096, Rate: 5 * capacity.RequestsPerSecond, Duration: b.Soak, Check: func(i int, o load.Outcome) {
		if o.Status == http.StatusOK && !bytes.Equal(o.Body, alone[i%b.SoakInputs]) {
			differing++
		}
	}})
	if err := sampling.Wait(); err != nil {
		return err
	}
	growth := slices.Max(peaks[2:]) / peaks[1]
	results.PrintHeader(fmt.Sprintf("Triage at %.1f requests a second, five times the capacity of %.1f, for %v:", r.Rate, capacity.RequestsPerSecond, b.Soak), "", "Measured", "Target")
	fmt.Printf("| 200 | %d, %.1f a second, p50 %.0f ms, p99 %.0f ms | |\n", r.Answered, r.RequestsPerSecond, r.P50, r.P99)
	fmt.Printf("| 429 | %d, p99 %.1f ms | |\n", r.Refused, r.RefusalP99)
	fmt.Printf("| Anything else | %d %s | none, %s |\n", r.Failed, r.FirstFailure, results.Verdict(r.Failed == 0))
	fmt.Printf("| Replies that differ from the same request's alone | %d | none, %s |\n", differing, results.Verdict(differing == 0))
	fmt.Printf("| Peak resident MB in each quarter | %.0f | within 5%% after the second, %s |\n", peaks, results.Verdict(growth <= 1.05))
	return nil
}
