package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Interval is the time between two redraws. It is long for a log, which keeps them all.
func Interval(to io.Writer) time.Duration {
	if file, ok := to.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return 200 * time.Millisecond
	}
	return 10 * time.Second
}

// NewBar takes a count of -1 for one that is not known.
func NewBar(to io.Writer, count int, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions(count, append(options,
		progressbar.OptionSetWriter(to), progressbar.OptionThrottle(Interval(to)), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
		progressbar.OptionSetRenderBlankState(true))...) // which starts the clock, so that the first rate is right
}
