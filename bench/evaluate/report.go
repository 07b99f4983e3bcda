package evaluate

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"deg/bench/target"
	"deg/engine/score"
)

// Version is that of the JSON of every report of deg eval and deg bench.
const Version = 1

// Report is what deg eval prints.
type Report struct {
	Version     int    `json:"version"`
	Model       string `json:"model"`
	Concurrency int    `json:"concurrency"`
	score.Summary
	// Mistakes has the most confident ones, and Failures the first records that had no valid output.
	Mistakes []score.Mistake `json:"mistakes"`
	Failures []Failure       `json:"failures"`
}

// Failure says why a record scored 0.
type Failure struct {
	Source string `json:"source"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Report lists up to so many mistakes, and as many failures.
func (r *Run) Report(concurrency, mistakes int) Report {
	report := Report{Version, r.Model, concurrency, r.Summary(), r.Mistakes(mistakes), []Failure{}}
	for _, g := range r.Graded {
		if g.Failure != "" && len(report.Failures) < mistakes {
			report.Failures = append(report.Failures, Failure{g.Record.Source, g.Record.ID, g.Failure})
		}
	}
	return report
}

// Table is rows of cells, of which the first is the head.
type Table [][]string

// WriteText aligns the columns, and ends with a blank line.
func (t Table) WriteText(w io.Writer) {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = target.Printable(cell)
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	aligned.Flush()
	fmt.Fprintln(w)
}

// WithoutEmptyColumns drops the figures that no row has.
func (t Table) WithoutEmptyColumns() Table {
	kept := make(Table, len(t))
	for column := range t[0] {
		filled := false
		for _, row := range t[1:] {
			filled = filled || row[column] != "-"
		}
		for i := 0; filled && i < len(t); i++ {
			kept[i] = append(kept[i], t[i][column])
		}
	}
	return kept
}

// SourceTable has a row for each source and, where there are several, one that pools them.
func (r Report) SourceTable() Table {
	table := Table{{"Source", "Records", "Invalid", "Score", "Accuracy", "F1", "False non-nulls", "ROUGE-L", "Calibration error", "Median ms"}}
	add := func(name string, f score.Figures) {
		table = append(table, []string{
			name, strconv.Itoa(f.Records), strconv.Itoa(f.Invalid), f.Score.String(), f.Accuracy.String(), f.F1.String(),
			f.FalseNonNulls.String(), f.RougeL.String(), f.Calibration.Error.Text(3), f.Latency.P50.String(),
		})
	}
	for _, source := range r.Sources {
		add(source.Name, source.Figures)
	}
	if len(r.Sources) > 1 {
		add("(pooled)", r.Pooled)
	}
	return table.WithoutEmptyColumns()
}

// FieldTable has a row for each field of each source.
func (r Report) FieldTable() Table {
	table := Table{{"Source", "Field", "Kind", "Labels", "Accuracy", "F1", "False non-nulls", "ROUGE-L", "Calibration error"}}
	for _, source := range r.Sources {
		for _, f := range source.Fields {
			calibration := f.Calibration
			if f.Kind == score.Copied {
				calibration = f.CopiedCalibration
			}
			table = append(table, []string{
				source.Name, f.Pointer, string(f.Kind), strconv.Itoa(f.Records), f.Accuracy.String(), f.F1.String(),
				f.FalseNonNulls.String(), f.RougeL.String(), calibration.Error.Text(3),
			})
		}
	}
	return table.WithoutEmptyColumns()
}

// Headlines are the figures over all sources, each a sentence.
func (r Report) Headlines() (lines []string) {
	if r.Score != nil && len(r.Sources) > 1 {
		lines = append(lines, fmt.Sprintf("Mean score of the sources: %s.", r.Score))
	} else if r.Score != nil {
		lines = append(lines, fmt.Sprintf("Score: %s.", r.Score))
	}
	if e := r.Pooled.Calibration.Error; e != nil {
		lines = append(lines, fmt.Sprintf("Calibration error over %d decisions: %s.", e.Count, e.Text(3)))
	}
	if e := r.Pooled.CopiedCalibration.Error; e != nil {
		lines = append(lines, fmt.Sprintf("Calibration error over %d copied fields: %s.", e.Count, e.Text(3)))
	}
	if l := r.Pooled.Latency; l.P50 != nil {
		lines = append(lines, fmt.Sprintf("Latency in ms, %d at a time: median %s, p95 %s, p99 %s.", r.Concurrency, l.P50, tail(l.P95), tail(l.P99)))
	}
	if r.Pooled.Invalid > 0 {
		lines = append(lines, fmt.Sprintf("%d of %d records had no valid output, and score 0 on all their fields.", r.Pooled.Invalid, r.Pooled.Records))
	}
	return lines
}

// tail leaves out an interval that the slowest request has cut short.
func tail(quantile *score.Estimate) string {
	if quantile.High == quantile.Value {
		return fmt.Sprintf("%.1f", quantile.Value)
	}
	return quantile.String()
}

// WriteText prints the report, without its mistakes.
func (r Report) WriteText(w io.Writer) {
	fmt.Fprintf(w, "%s on %d records. Brackets hold 95%% intervals.\n\n", target.Printable(r.Model), r.Pooled.Records)
	r.FieldTable().WriteText(w)
	r.SourceTable().WriteText(w)
	fmt.Fprintln(w, strings.Join(r.Headlines(), "\n"))
	const shown = 3
	for _, f := range r.Failures[:min(shown, len(r.Failures))] {
		fmt.Fprintf(w, "  %s: %s\n", target.Printable(f.ID), target.Printable(f.Reason))
	}
}
