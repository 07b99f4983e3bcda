package versus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"deg/bench/evaluate"
	"deg/bench/target"
	"deg/engine/records"
	"deg/engine/score"
)

// Contender is a system under a name.
type Contender struct {
	Name   string
	System target.System
}

// Report compares each system with the first.
type Report struct {
	Version     int      `json:"version"`
	Concurrency int      `json:"concurrency"`
	Systems     []Result `json:"systems"`
}

// Result is one system's figures on the sources that it supports.
type Result struct {
	Name  string `json:"name"`
	Model string `json:"model"`
	// Score is the mean of those sources, and FirstScore the first system's mean of the same ones.
	Score      *score.Estimate `json:"score"`
	FirstScore *score.Estimate `json:"first_score"`
	// TimeRatio is the geometric mean of the sources'.
	TimeRatio *float64 `json:"time_ratio"`
	Sources   []Source `json:"sources"`
	// FirstFailure says why a record had no valid output.
	FirstFailure string `json:"first_failure,omitempty"`
}

// Source is one system's figures on one source.
type Source struct {
	Name string `json:"name"`
	// Figures is nil where the system's API cannot express the source's schemas.
	*score.Figures
	// TimeRatio is the median time over the first system's, on the records that both answered.
	TimeRatio *float64 `json:"time_ratio"`
}

// Run gives one system all the records and then the next, so that systems on one machine do not slow each other.
func Run(ctx context.Context, contenders []Contender, all []records.Record, overlap []string, pace target.Pace) (*Report, error) {
	// A system that cannot be reached is found before the others have had their long turns. This warms them too.
	const probe = `{"type":"object","properties":{"wet":{"type":"boolean","description":"Is it wet?"}},"required":["wet"],"additionalProperties":false}`
	for _, c := range contenders {
		if _, err := c.System(ctx, "It is raining.", []byte(probe)); err != nil && !errors.Is(err, target.ErrRefused) {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	report := &Report{Version: evaluate.Version, Concurrency: pace.Concurrency}
	var first *evaluate.Run
	for _, c := range contenders {
		run, err := evaluate.Fill(ctx, c.System, all, overlap, pace)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if first == nil {
			first = run
		}
		report.Systems = append(report.Systems, compare(c.Name, run, first))
	}
	return report, nil
}

func compare(name string, run, first *evaluate.Run) Result {
	result, firstSources := Result{Name: name, Model: run.Model}, first.Summary().Sources
	var scores, firstScores []*score.Estimate
	var logRatios, timed float64
	for i, source := range run.Summary().Sources {
		if slices.Contains(run.Unsupported, source.Name) {
			result.Sources = append(result.Sources, Source{Name: source.Name})
			continue
		}
		var times, firstTimes []float64
		for j, g := range run.Graded {
			if g.Record.Source != source.Name {
				continue
			}
			times, firstTimes = append(times, g.Milliseconds), append(firstTimes, first.Graded[j].Milliseconds)
			if result.FirstFailure == "" && g.Failure != "" {
				result.FirstFailure = g.Record.ID + ": " + g.Failure
			}
		}
		row := Source{Name: source.Name, Figures: &source.Figures}
		if own, firsts, ok := PairedMedians(times, firstTimes); ok {
			row.TimeRatio, logRatios, timed = new(own/firsts), logRatios+math.Log(own/firsts), timed+1
		}
		result.Sources = append(result.Sources, row)
		scores, firstScores = append(scores, source.Score), append(firstScores, firstSources[i].Score)
	}
	if result.Score, result.FirstScore = score.Mean(scores...), score.Mean(firstScores...); timed > 0 {
		result.TimeRatio = new(math.Exp(logRatios / timed))
	}
	return result
}

// PairedMedians gives two systems' median times over the records that both answered. A time of 0 is no answer.
func PairedMedians(first, second []float64) (a, b float64, ok bool) {
	var firsts, seconds []float64
	for i := range first {
		if first[i] > 0 && second[i] > 0 {
			firsts, seconds = append(firsts, first[i]), append(seconds, second[i])
		}
	}
	if len(firsts) == 0 {
		return 0, 0, false
	}
	return Median(firsts), Median(seconds), true
}

// Median is the middle value, or the mean of the two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// WriteText prints the report.
func (r *Report) WriteText(w io.Writer) {
	ratio := func(x *float64) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf("%.2fx", *x)
	}
	first := r.Systems[0]
	fmt.Fprintf(w, "%d at a time. Brackets hold 95%% intervals.\n\n", r.Concurrency)
	table := evaluate.Table{{"Source", "System", "Score", "Accuracy", "ROUGE-L", "Invalid", "Median ms", "Time over " + first.Name + "'s"}}
	for i, source := range first.Sources {
		for _, system := range r.Systems {
			cells := []string{"unsupported", "-", "-", "-", "-", "-"}
			if s := system.Sources[i]; s.Figures != nil {
				cells = []string{s.Score.String(), s.Accuracy.String(), s.RougeL.String(), strconv.Itoa(s.Invalid), s.Latency.P50.String(), ratio(s.TimeRatio)}
			}
			table = append(table, append([]string{source.Name, system.Name}, cells...))
		}
	}
	table.WithoutEmptyColumns().WriteText(w)
	table = evaluate.Table{{"System", "Model", "Mean score", first.Name + " on the same sources", "Time over " + first.Name + "'s"}}
	for _, s := range r.Systems {
		table = append(table, []string{s.Name, s.Model, s.Score.String(), s.FirstScore.String(), ratio(s.TimeRatio)})
	}
	table.WriteText(w)
	for _, s := range r.Systems {
		if s.FirstFailure != "" {
			fmt.Fprintf(w, "The first invalid output of %s: %s\n", s.Name, target.Printable(s.FirstFailure))
		}
	}
}
