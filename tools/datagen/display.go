package datagen

import (
	"fmt"
	"io"
	"sync"

	"github.com/schollz/progressbar/v3"

	"deg/tools/datagen/teacher"
	"deg/tools/progress"
)

// display shows a bar, and the first drop of each kind at once, so that a run that is going wrong can be stopped.
type display struct {
	mutex sync.Mutex
	out   io.Writer
	bar   *progressbar.ProgressBar
	kept  int
	seen  map[teacher.Reason]bool
}

func newDisplay(out io.Writer, attempts int, j *journal) *display {
	left := attempts
	for attempt, at := range j.outcomes {
		if at.settled && attempt < attempts {
			left--
		}
	}
	if left < attempts {
		fmt.Fprintf(out, "resuming: %d of %d attempts are done\n", attempts-left, attempts)
	}
	return &display{out: out, seen: map[teacher.Reason]bool{}, bar: progress.NewBar(out, max(left, 1))}
}

func (d *display) add(o outcome) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if o.Record != nil {
		d.kept++
	} else if !d.seen[o.Dropped] {
		d.seen[o.Dropped] = true
		_ = d.bar.Clear() // a broken display must not end a paid run
		fmt.Fprintln(d.out, "first drop for", o.Detail)
	}
	d.bar.Describe(fmt.Sprint(d.kept, " kept"))
	_ = d.bar.Add(1)
}

func (d *display) say(message string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	fmt.Fprintln(d.out, "\n"+message)
}

func (d *display) close() { d.say("") }
