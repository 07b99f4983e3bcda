package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/results"
	"deg/bench/target"
	"deg/engine"
)

const crowd = 64

func (b *bench) throughput(ctx context.Context) error {
	results.PrintHeader("The triage job, with no input repeated:", "System", "Clients", "Requests/s", "Tokens/s", "p50 ms", "p99 ms")
	direct, err := b.engineAlone(ctx)
	if err != nil {
		return err
	}
	s, err := b.startDeg(ctx)
	if err != nil {
		return err
	}
	served, err := b.sweep(ctx, "deg serve", func() load.Source { return b.fresh(s, load.APIs["fill"], load.Jobs["triage"]) })
	if s.Stop(); err != nil {
		return err
	}
	var bestTokens, bestPeer float64
	for _, r := range direct {
		bestTokens = max(bestTokens, r.TokensPerSecond)
	}
	for _, slots := range b.PeerSlots {
		r, err := b.peer(ctx, slots)
		if err != nil {
			return err
		}
		bestPeer = max(bestPeer, r.RequestsPerSecond)
	}
	crowded := served[len(served)-1]
	share, lead := crowded.TokensPerSecond/bestTokens, crowded.RequestsPerSecond/bestPeer
	fmt.Printf("\nAt %d clients: %.0f%% of the engine's best tokens a second (target 90%%, %s), and %.1f× llama-server's best requests a second (target 2×, %s).\n",
		crowd, 100*share, results.Verdict(share >= 0.9), lead, results.Verdict(lead >= 2))
	return nil
}

func printRun(system string, r load.Report) {
	fmt.Printf("| %s | %d | %.2f | %.0f | %.0f | %.0f |\n", system, r.Clients, r.RequestsPerSecond, r.TokensPerSecond, r.P50, r.P99)
}

// sweep warms a system with one request, and then runs each number of clients.
func (b *bench) sweep(ctx context.Context, system string, source func() load.Source) (reports []load.Report, err error) {
	for i, l := range []load.Load{
		{Clients: 1, Requests: 1}, {Clients: 1, Requests: b.Requests / 3}, {Clients: 16, Requests: b.Requests / 3}, {Clients: crowd, Requests: b.Requests},
	} {
		r, err := load.AnswerAll(ctx, source(), l)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			printRun(system, r)
			reports = append(reports, r)
		}
	}
	return reports, nil
}

func (b *bench) engineAlone(ctx context.Context) ([]load.Report, error) {
	alone, err := target.OpenAlone(ctx, engine.Config{Model: b.folder(), Threads: b.Threads}, load.Jobs["triage"])
	if err != nil {
		return nil, err
	}
	defer alone.Close()
	return b.sweep(ctx, "deg's engine alone", func() load.Source {
		b.seed++
		return alone.Source(b.seed)
	})
}

// peer has llama-server write constrained JSON. Its tokens a second count the schema, which it has cached.
func (b *bench) peer(ctx context.Context, slots int) (load.Report, error) {
	const slotTokens = 1024
	s, err := process.Start(ctx, filepath.Join(b.Peers, "llama.cpp/build/bin/llama-server"), "--model", b.folder()+".gguf",
		"--threads", strconv.Itoa(b.Threads), "--parallel", strconv.Itoa(slots), "--ctx-size", strconv.Itoa(slots*slotTokens))
	if err != nil {
		return load.Report{}, err
	}
	defer s.Stop()
	chat := load.Chat(128)
	// Each slot reads the schema once before the clock starts.
	if _, err := load.AnswerAll(ctx, b.fresh(s, chat, load.Jobs["triage"]), load.Load{Clients: slots, Requests: slots}); err != nil {
		return load.Report{}, err
	}
	r, err := load.AnswerAll(ctx, b.fresh(s, chat, load.Jobs["triage"]), load.Load{Clients: crowd, Requests: b.PeerRequests})
	printRun(fmt.Sprintf("llama-server, Q8_0, --parallel %d", slots), r)
	return r, err
}
