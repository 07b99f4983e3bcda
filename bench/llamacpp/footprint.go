package llamacpp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"deg/bench/process"
	"deg/bench/results"
	"deg/bench/versus"
	"deg/engine/records"
)

const sentence = "Order AB-1234 was charged twice. Refund today! "

// ticket is a small request with two decisions.
func ticket(text string) records.Record {
	return records.Record{Context: text, Schema: []byte(`{"type":"object","required":["department","urgent"],"additionalProperties":false,
		"properties":{"department":{"enum":["billing","technical","sales"]},"urgent":{"type":"boolean"}}}`)}
}

// footprints has each run of one system.
type footprints struct{ Seconds, Megabytes []float64 }

func (b *Bench) footprint(ctx context.Context) error {
	results.PrintHeader(fmt.Sprintf("From starting the server to its answer to a short request, with the weights in the page cache, "+
		"and peak resident memory once it has also answered one of %d tokens. Medians of %d runs:", b.Prefill, b.Repeats),
		"Model", "deg s", "llama.cpp s", "deg MB", "llama.cpp MB")
	for _, name := range b.Shapes {
		both, err := results.Measured(b.Saved, fmt.Sprint("footprint ", name, " ", b.Prefill, b.Repeats),
			func() ([2]footprints, error) { return b.measureFootprint(ctx, name) })
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.2f | %.2f | %.0f | %.0f |\n", name,
			versus.Median(both[0].Seconds), versus.Median(both[1].Seconds), versus.Median(both[0].Megabytes), versus.Median(both[1].Megabytes))
	}
	return nil
}

func (b *Bench) measureFootprint(ctx context.Context, name string) (both [2]footprints, err error) {
	m, err := b.open(name)
	if err != nil {
		return both, err
	}
	long := strings.Repeat(sentence, b.Prefill)
	_, offsets, err := m.tokenizer.EncodeOffsets(long)
	if m.close(); err != nil {
		return both, err
	}
	long = long[:offsets[b.Prefill-1].End]

	starters := [2]func() (*Server, error){
		func() (*Server, error) { return b.StartDeg(ctx, name, "cpu") },
		func() (*Server, error) { return b.StartPeer(ctx, name, 1, 2*b.Prefill+b.MaxTokens+256) },
	}
	for range b.Repeats {
		for i, start := range starters {
			if err := both[i].add(ctx, start, long); err != nil {
				return both, err
			}
		}
	}
	return both, nil
}

func (f *footprints) add(ctx context.Context, start func() (*Server, error), long string) error {
	began := time.Now()
	s, err := start()
	if err != nil {
		return err
	}
	defer s.Stop()
	if _, err := s.Fill(ctx, ticket(sentence)); err != nil {
		return err
	}
	f.Seconds = append(f.Seconds, time.Since(began).Seconds())
	if _, err := s.Fill(ctx, ticket(long)); err != nil {
		return err
	}
	peak, err := process.PeakMegabytes(s.Command.Process.Pid)
	f.Megabytes = append(f.Megabytes, peak)
	return err
}
