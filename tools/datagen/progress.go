package datagen

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"deg/tools/datagen/teacher"
)

// progress shows a bar, and the first drop of each kind at once, so that a run that is going wrong can be stopped.
type progress struct {
	mutex sync.Mutex
	out   io.Writer
	bar   *progressbar.ProgressBar
	kept  int
	seen  map[teacher.Reason]bool
}

func newProgress(out io.Writer, attempts int, j *journal) *progress {
	left := attempts
	for attempt, at := range j.outcomes {
		if at.settled && attempt < attempts {
			left--
		}
	}
	if left < attempts {
		fmt.Fprintf(out, "resuming: %d of %d attempts are done\n", attempts-left, attempts)
	}
	interval := 10 * time.Second // logs keep every redraw
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		interval = 100 * time.Millisecond
	}
	return &progress{out: out, seen: map[teacher.Reason]bool{}, bar: progressbar.NewOptions(max(left, 1),
		progressbar.OptionSetWriter(out), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(interval))}
}

func (p *progress) add(o outcome) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if o.Record != nil {
		p.kept++
	} else if !p.seen[o.Dropped] {
		p.seen[o.Dropped] = true
		_ = p.bar.Clear() // a broken display must not end a paid run
		fmt.Fprintln(p.out, "first drop for", o.Detail)
	}
	p.bar.Describe(fmt.Sprint(p.kept, " kept"))
	_ = p.bar.Add(1)
}

func (p *progress) say(message string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	fmt.Fprintln(p.out, "\n"+message)
}

func (p *progress) close() { p.say("") }
