package batch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/semaphore"

	"deg/bench/target"
	"deg/engine/records"
	"deg/schema"
	"deg/tools/progress"
)

const (
	// A row takes one more place among the running ones for each so many bytes, since the engine shares itself
	// out evenly, and many long rows together would all end late.
	bytesPerPlace = 512
	// This many rows may run together however long they are.
	leastRunning = 8
	// For each row that may run, this many may wait for a slower one before them to be written.
	waitingPerRunning = 8
)

// pending is a row on its way to the output. The result and the error are set once done is closed.
type pending struct {
	row    records.Row
	done   chan struct{}
	result Result
	err    error
}

// fill writes results in the rows' order while later rows are being filled.
func (j Job) fill(ctx context.Context, filler Filler, found survey, out *output) (summary Summary, err error) {
	ctx, cancel := context.WithCancel(ctx)
	concurrency := cmp.Or(j.Concurrency, filler.Concurrency())
	queue := make(chan *pending, waitingPerRunning*concurrency)
	running := fills{filler: filler, concurrency: concurrency, places: semaphore.NewWeighted(int64(concurrency))}
	defer running.stop(cancel)
	// Nothing waits for this, since it may be stuck reading a pipe.
	go func() {
		defer close(queue)
		for row, err := range j.remaining(found, out.done) {
			select {
			case queue <- running.start(ctx, row, err):
			case <-ctx.Done():
				return
			}
		}
	}()

	summary.Resumed = out.done
	bar, started := newBar(j.Progress, found.rows-out.done), time.Now()
	defer func() {
		summary.Took = time.Since(started)
		_ = bar.Exit()
	}()
	for {
		var p *pending
		select {
		case p = <-queue:
		case <-ctx.Done():
		}
		if p == nil {
			return summary, ctx.Err()
		}
		if <-p.done; p.err != nil {
			return summary, p.err
		}
		if err := out.write(p.row, p.result); err != nil {
			return summary, err
		}
		summary.count(p)
		_ = bar.Add(1) // progress is not worth a failure
	}
}

// fills is the rows that are being filled.
type fills struct {
	filler      Filler
	concurrency int
	places      *semaphore.Weighted
}

// start waits for room, and then fills a row in the background.
func (f *fills) start(ctx context.Context, row records.Row, err error) *pending {
	p := &pending{row: row, done: make(chan struct{}), err: err}
	places := int64(max(1, min(1+len(row.Text.Text)/bytesPerPlace, f.concurrency/leastRunning)))
	if row.Err != nil {
		p.result.Error = &schema.Error{Code: badRow, Message: row.Err.Error()}
	} else if err == nil {
		p.err = f.places.Acquire(ctx, places)
	}
	if p.err != nil || row.Err != nil {
		close(p.done)
		return p
	}
	go func() {
		defer close(p.done)
		defer f.places.Release(places)
		if p.result, p.err = f.filler.Fill(ctx, row.Text); p.err != nil {
			p.err = fmt.Errorf("%s: %w", row.Place, p.err)
		}
	}()
	return p
}

// stop returns once no fill runs and none can start, so that the filler may be closed.
func (f *fills) stop(cancel func()) {
	cancel()
	_ = f.places.Acquire(context.Background(), int64(f.concurrency))
}

func (s *Summary) count(p *pending) {
	s.Rows, s.Tokens = s.Rows+1, s.Tokens+p.result.Usage.PromptTokens+p.result.Usage.GeneratedTokens
	if p.result.Error != nil {
		if s.Failed++; s.Failed == 1 {
			s.FirstFailure = target.Printable(p.row.Place + ": " + p.result.Error.Error())
		}
	}
}

// newBar takes a count below 0 for one that is not known.
func newBar(to io.Writer, rows int) *progressbar.ProgressBar {
	if to == nil || rows == 0 {
		return progressbar.DefaultSilent(1)
	}
	return progress.NewBar(to, max(rows, -1), progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionOnCompletion(sync.OnceFunc(func() { fmt.Fprintln(to) })))
}
