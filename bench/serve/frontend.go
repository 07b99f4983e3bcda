package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/results"
)

// frontend reads the server's whole CPU time, so the kernel's networking, logs, metrics and garbage collection count.
func (b *bench) frontend(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	results.PrintHeader(fmt.Sprintf("CPU time of one triage request, at %g requests a second for %v:", b.FrontendRate, b.FrontendTime),
		"Doing nothing", "API", "CPU ms", "Target", "Answered/s", "p50 ms", "p99 ms")
	for _, idle := range []struct {
		what   string
		target float64
	}{{"device", 0.6}, {"engine", 0.1}} {
		s, err := process.Start(ctx, self, "idle", "--what", idle.what, "--model", b.folder())
		if err != nil {
			return err
		}
		defer s.Stop()
		for _, api := range []string{"fill", "decisions", "systemone"} {
			r, milliseconds, err := b.costOf(ctx, s, load.APIs[api])
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %.3f | %g, %s | %.0f, %s | %.2f | %.2f |\n",
				idle.what, api, milliseconds, idle.target, results.Verdict(milliseconds <= idle.target),
				r.RequestsPerSecond, results.Verdict(r.RequestsPerSecond >= 0.99*b.FrontendRate), r.P50, r.P99)
		}
	}
	return nil
}

func (b *bench) costOf(ctx context.Context, s *process.Server, api load.API) (r load.Report, milliseconds float64, err error) {
	const cpuSeconds = "process_cpu_seconds_total"
	_, warmErr := load.AnswerAll(ctx, b.fresh(s, api, load.Jobs["triage"]), load.Load{Clients: 8, Requests: 200})
	before, beforeErr := metric(s, cpuSeconds)
	r, err = load.AnswerAll(ctx, b.fresh(s, api, load.Jobs["triage"]), load.Load{Clients: 64, Rate: b.FrontendRate, Duration: b.FrontendTime})
	after, afterErr := metric(s, cpuSeconds)
	return r, 1000 * (after - before) / float64(r.Answered), errors.Join(warmErr, beforeErr, err, afterErr)
}
