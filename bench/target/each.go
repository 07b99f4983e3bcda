package target

import (
	"context"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
)

// Pace says how a run sends its requests.
type Pace struct {
	// Concurrency is how many are under way at once, and at least 1.
	Concurrency int
	// Progress, unless nil, is a terminal to draw a bar on.
	Progress io.Writer
}

// Each calls do with every index below count, and stops at the first error.
func (p Pace) Each(ctx context.Context, title string, count int, do func(ctx context.Context, index int) error) error {
	if p.Progress == nil {
		p.Progress = io.Discard
	}
	bar := progressbar.NewOptions(count, progressbar.OptionSetWriter(p.Progress), progressbar.OptionSetDescription(title),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())
	defer bar.Close()
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(1, p.Concurrency))
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error {
			if err := do(running, i); err != nil {
				return err
			}
			_ = bar.Add(1) // a bar that cannot be drawn is no reason to stop
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Milliseconds is a duration in the unit of reports.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
