package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"deg/bench/results"
	"deg/bench/target"
	"deg/bench/versus"
	"deg/engine/records"
	"deg/engine/score"
)

// fillRun is one system's work on one source.
type fillRun struct {
	Score   float64
	Invalid int
	// Milliseconds follows the records, and is 0 for one that was refused.
	Milliseconds []float64
}

// comparison is how deg did beside the peer over some sources.
type comparison struct{ meanRatio, leastRatio, scoreLead float64 }

func (b *Bench) fills(ctx context.Context) error {
	c, err := b.compareFills(ctx, b.Model, b.Sources, b.Records)
	if err == nil {
		b.aim(b.Model+" fills over constrained JSON: geometric mean", 6, c.meanRatio)
		b.aim(b.Model+" fills: the slowest source", 2, c.leastRatio)
		b.aim(b.Model+" fills: points of mean score above the peer's", 0, c.scoreLead)
	}
	return err
}

func (b *Bench) nested(ctx context.Context) error {
	_, err := b.compareFills(ctx, b.Model, b.NestedSources, b.NestedRecords)
	return err
}

func (b *Bench) specialist(ctx context.Context) error {
	name := "A model trained for " + b.SpecialistSource + ", over constrained JSON"
	if b.Specialist == "" {
		b.aim(name+" (needs --specialist)", 20, math.NaN())
		return nil
	}
	c, err := b.compareFills(ctx, b.Specialist, []string{b.SpecialistSource}, b.Records)
	if err == nil {
		b.aim(name, 20, c.meanRatio)
	}
	return err
}

// compareFills sends whole requests through HTTP, one at a time. The peer's runs are saved apart from deg's, so
// that they serve for any model of deg's.
func (b *Bench) compareFills(ctx context.Context, model string, sources []string, count int) (c comparison, err error) {
	ours, err := b.fillSources(ctx, "deg "+model, sources, count, func() (*Server, error) { return b.StartDeg(ctx, model, "cpu") })
	if err != nil {
		return c, err
	}
	theirs, err := b.fillSources(ctx, fmt.Sprint("llama.cpp ", b.Checkpoint, " ", b.MaxTokens), sources, count,
		func() (*Server, error) { return b.StartPeer(ctx, b.Checkpoint, 1, 0) })
	if err != nil {
		return c, err
	}
	results.PrintHeader(fmt.Sprintf("Fills of each source's first %d records by %s, beside llama-server's constrained JSON on %s. "+
		"Times are medians over the records that both answered:", count, model, b.Checkpoint),
		"Source", "deg score", "llama.cpp score", "deg ms", "llama.cpp ms", "Speed ratio", "Refused or invalid: deg; llama.cpp")
	var degScore, peerScore, logRatios, timed float64
	n := float64(len(sources))
	c.leastRatio = math.Inf(1)
	for i, source := range sources {
		deg, peer := ours[i], theirs[i]
		degScore, peerScore = degScore+deg.Score/n, peerScore+peer.Score/n
		times, ratio := "| | |", math.NaN()
		if degTime, peerTime, ok := versus.PairedMedians(ours[i].Milliseconds, theirs[i].Milliseconds); ok {
			ratio = peerTime / degTime
			times = fmt.Sprintf("| %.1f | %.0f | %.2f", degTime, peerTime, ratio)
			logRatios, timed = logRatios+math.Log(ratio), timed+1
		}
		c.leastRatio = min(c.leastRatio, ratio)
		fmt.Printf("| %s | %.1f | %.1f %s | %d; %d |\n", source, deg.Score, peer.Score, times, deg.Invalid, peer.Invalid)
	}
	c.meanRatio, c.scoreLead = math.Exp(logRatios/timed), degScore-peerScore
	fmt.Printf("| **mean** (geometric for speed) | **%.1f** | **%.1f** | | | **%.2f** | |\n", degScore, peerScore, c.meanRatio)
	return c, nil
}

// fillSources starts the system only if it has a source left to do.
func (b *Bench) fillSources(ctx context.Context, system string, sources []string, count int, start func() (*Server, error)) ([]fillRun, error) {
	var s *Server
	defer func() {
		if s != nil {
			s.Stop()
		}
	}()
	var runs []fillRun
	for _, source := range sources {
		run, err := results.Measured(b.Saved, fmt.Sprint("fills ", system, " ", source, " ", count, b.Overlap), func() (fillRun, error) {
			all, err := b.firstRecords(source, count)
			if err == nil && s == nil {
				if s, err = start(); err == nil {
					_, err = s.Fill(ctx, ticket(sentence))
				}
			}
			if err != nil {
				return fillRun{}, err
			}
			return fillAll(ctx, s, all, b.Overlap)
		})
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func fillAll(ctx context.Context, s *Server, all []records.Record, overlap []string) (fillRun, error) {
	run, sheet := fillRun{Milliseconds: make([]float64, len(all))}, score.Sheet{Overlap: overlap}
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
		if err := sheet.Add(record, reply.Value, nil); err != nil {
			return run, err
		}
	}
	figures := sheet.Summary().Pooled
	if run.Invalid = figures.Invalid; figures.Score != nil {
		run.Score = figures.Score.Value
	}
	return run, nil
}
