package decisionfile

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"deg/bench/target"
	"deg/engine/score"
)

// Report is a file's answers under its floors.
type Report struct {
	File            string  `json:"file"`
	Decision        string  `json:"decision"`
	Floor           float64 `json:"floor"`
	PartlyRefreshed bool    `json:"partly_refreshed"`
	// Live is nil for a replay.
	Live *Refreshed `json:"live,omitempty"`

	Cases int `json:"cases"`
	// Agree counts right answers, and abstentions where abstaining is right.
	Agree     int `json:"agree"`
	Abstained int `json:"abstained"`
	// Unanswered counts the abstentions that come of a missing or malformed answer.
	Unanswered int `json:"unanswered"`
	// ClearWrong counts the cases that were answered, and wrongly. Its rate is over all cases.
	ClearWrong     int           `json:"clear_wrong"`
	ClearWrongRate float64       `json:"clear_wrong_rate"`
	Wrong          []Wrong       `json:"wrong"`
	Latency        score.Latency `json:"latency,omitzero"`
}

// Wrong is a case that is clear but wrong.
type Wrong struct {
	Line        int             `json:"line"`
	Expect      json.RawMessage `json:"expect"`
	Got         any             `json:"got"`
	Probability float64         `json:"probability"`
}

// Replay scores the answers that the file holds.
func (f *File) Replay() Report {
	r := Report{
		File: f.Path, Decision: f.Decision, Floor: f.Question.floor(), PartlyRefreshed: f.PartlyRefreshed, Cases: len(f.cases), Wrong: []Wrong{},
	}
	var times []float64
	for _, c := range f.cases {
		var answer any
		var probability float64
		if probabilities := f.Question.probabilities(c.Jev); probabilities != nil {
			answer, probability = f.Question.resolve(probabilities)
		} else {
			r.Unanswered++
		}
		if answer == nil {
			r.Abstained++
		}
		if slices.Contains(c.right, answer) {
			r.Agree++
		} else if answer != nil {
			r.Wrong = append(r.Wrong, Wrong{c.line, c.Expect, answer, probability})
		}
		if c.Ms != nil {
			times = append(times, *c.Ms)
		}
	}
	r.ClearWrong, r.ClearWrongRate, r.Latency = len(r.Wrong), float64(len(r.Wrong))/float64(r.Cases), score.LatencyOf(times)
	return r
}

// WriteText prints the report.
func (r Report) WriteText(w io.Writer) {
	by := "recorded"
	if r.Live != nil {
		by = "live"
	}
	if r.PartlyRefreshed {
		by += ", partly refreshed"
	}
	share := func(count int) string { return fmt.Sprintf("%d (%.1f%%)", count, 100*float64(count)/float64(r.Cases)) }
	fmt.Fprintf(w, "%s: %s (%s), floor %v, %d cases\n", target.Printable(r.File), target.Printable(r.Decision), by, r.Floor, r.Cases)
	fmt.Fprintf(w, "  agree %s, abstained %s, clear-but-wrong %s", share(r.Agree), share(r.Abstained), share(r.ClearWrong))
	if r.Latency.P50 != nil {
		fmt.Fprintf(w, ", median %.0f ms", r.Latency.P50.Value)
	}
	fmt.Fprintln(w)
	if r.Unanswered > 0 {
		fmt.Fprintf(w, "  %d of the abstentions have no answer, or a malformed one\n", r.Unanswered)
	}
	if r.Live != nil && r.Live.Failed > 0 {
		fmt.Fprintf(w, "  %d calls failed; %s\n", r.Live.Failed, target.Printable(r.Live.FirstFailure))
	}
	for _, wrong := range r.Wrong {
		fmt.Fprintf(w, "  wrong: line %d expects %s, got %#v at %v\n", wrong.Line, target.Printable(string(wrong.Expect)), wrong.Got, wrong.Probability)
	}
}
