package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"deg/bench/target"
	"deg/bench/versus"
	"deg/engine/records"
	"deg/engine/score"
)

// fillRun is one system's work on one source.
type fillRun struct {
	Tally score.Tally
	// Milliseconds follows the records, and is 0 for one that was refused.
	Milliseconds []float64
}

// fills sends whole requests through HTTP, one at a time.
func (b *bench) fills(ctx context.Context, sources []string, count int) error {
	deg, err := b.startDeg(ctx, b.Model, "cpu")
	if err != nil {
		return err
	}
	defer deg.Stop()
	peer, err := b.startPeer(ctx, b.Model, 0)
	if err != nil {
		return err
	}
	defer peer.Stop()
	_, degErr := deg.Fill(ctx, ticket(sentence))
	_, peerErr := peer.Fill(ctx, ticket(sentence))
	if err := errors.Join(degErr, peerErr); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}

	printHeader(fmt.Sprintf("Fills of each source's first %d records on %s, beside llama-server's constrained JSON. "+
		"Times are medians over the records that both answered:", count, b.Model),
		"Source", "deg score", "llama.cpp score", "deg ms", "llama.cpp ms", "Speed ratio", "Refused or invalid: deg; llama.cpp")
	var degScore, peerScore, logRatios, timed float64
	for _, source := range sources {
		overlap := slices.Contains(b.Overlap, source)
		runs, err := measured(b.saved, fmt.Sprint("fills ", b.Model, " ", source, " ", count, b.MaxTokens, overlap), func() (runs [2]fillRun, err error) {
			all, err := b.firstRecords(source, count)
			for i := 0; i < len(runs) && err == nil; i++ {
				runs[i], err = fillAll(ctx, []*server{deg, peer}[i], all, overlap)
			}
			return runs, err
		})
		if err != nil {
			return err
		}
		ours, theirs := runs[0].Tally, runs[1].Tally
		degScore, peerScore = degScore+ours.Score(), peerScore+theirs.Score()
		times := "| | |"
		if degTime, peerTime, ok := versus.PairedMedians(runs[0].Milliseconds, runs[1].Milliseconds); ok {
			times = fmt.Sprintf("| %.0f | %.0f | %.2f", degTime, peerTime, peerTime/degTime)
			logRatios, timed = logRatios+math.Log(peerTime/degTime), timed+1
		}
		fmt.Printf("| %s | %.1f | %.1f %s | %d; %d |\n", source, ours.Score(), theirs.Score(), times, ours.Invalid, theirs.Invalid)
	}
	n := float64(len(sources))
	fmt.Printf("| **mean** (geometric for speed) | **%.1f** | **%.1f** | | | **%.2f** | |\n", degScore/n, peerScore/n, math.Exp(logRatios/timed))
	return nil
}

func fillAll(ctx context.Context, s *server, all []records.Record, overlap bool) (fillRun, error) {
	run := fillRun{Tally: score.Tally{TokenOverlap: overlap}, Milliseconds: make([]float64, len(all))}
	for i, record := range all {
		reply, err := s.Fill(ctx, record)
		switch {
		case errors.Is(err, target.ErrRefused):
			fmt.Fprintf(os.Stderr, "%s: %s: %v\n", s.Command.Path, record.ID, err)
		case err != nil:
			return run, err
		default:
			run.Milliseconds[i] = target.Milliseconds(reply.Took)
		}
		if err := run.Tally.Add(record, reply.Value); err != nil {
			return run, err
		}
	}
	return run, nil
}
