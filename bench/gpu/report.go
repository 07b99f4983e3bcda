//go:build cuda

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"deg/kernels/cuda"
)

// The report's tables, in order. peers.py uses the same names.
const (
	instructionTable = "Instructions against the PTX manual"
	kernelTable      = "Kernels against float32: the worst token's relative error"
	gradientTable    = "Adapter gradients against float32: the worst factor's relative error"
	modelTable       = "Models against float32: the largest difference in probability"
	passTable        = "Whole passes, ms"
	rateTable        = "Tokens a second, two full passes in flight"
	httpTable        = "Through HTTP"
	launchTable      = "Single launches, µs"
)

var tables = []string{instructionTable, kernelTable, gradientTable, modelTable, passTable, rateTable, httpTable, launchTable}

// cell is one entry of a table. Parts print theirs as lines of JSON.
type cell struct {
	Table  string  `json:"table"`
	Row    string  `json:"row"`
	Column string  `json:"column"`
	Value  float64 `json:"value"`
	// Text, if set, stands in place of Value.
	Text string `json:"text,omitempty"`
}

func (c cell) print() {
	line, _ := json.Marshal(c) // fails only for NaN, and parts send errors as text
	fmt.Printf("%s\n", line)
}

type outcome struct {
	name, result, log string
	failed            bool
	took              time.Duration
}

type report struct {
	path, card, model string
	capability        int
	started           time.Time

	mutex    sync.Mutex
	outcomes []outcome
	cells    []cell
	record   []cuda.Verification
}

// execute runs a command for at most the limit, and gives all that it printed.
func execute(ctx context.Context, limit time.Duration, command ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.WaitDelay = 2 * time.Second
	output, err := process.CombinedOutput()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("out of time: %w", err)
	}
	return output, err
}

// run adds a part's cells and outcome, and reports whether it passed.
func (r *report) run(ctx context.Context, name string, limit time.Duration, command ...string) bool {
	started := time.Now()
	output, err := execute(ctx, limit, command...)
	r.finish(name, started, output, err)
	return err == nil
}

func (r *report) finish(name string, started time.Time, output []byte, err error) {
	const logLines = 40
	var cells []cell
	var log []string
	for line := range bytes.Lines(output) {
		if c := (cell{}); json.Unmarshal(line, &c) == nil && c.Table != "" {
			cells = append(cells, c)
		} else {
			log = append(log, string(line))
		}
	}
	o := outcome{name: name, result: "passed", took: time.Since(started)}
	if err != nil {
		// A crash explains itself at the start, and most tools at the end.
		if len(log) > logLines {
			log = slices.Concat(log[:logLines/2], []string{"...\n"}, log[len(log)-logLines/2:])
		}
		o.result, o.failed, o.log = "**FAILED**: "+strings.ReplaceAll(err.Error(), "\n", "; "), true, strings.Join(log, "")
	}
	r.note(cells...)
	r.add(o)
}

func (r *report) skip(name, why string) { r.add(outcome{name: name, result: "skipped: " + why}) }

func (r *report) note(cells ...cell) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.cells = append(r.cells, cells...)
}

func (r *report) add(o outcome) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.outcomes = append(r.outcomes, o)
	fmt.Fprintf(os.Stderr, "%4.0f s  %s: %s\n", time.Since(r.started).Seconds(), o.name, o.result)
	_ = r.save() // the last save reports its error
}

func (r *report) failures() error {
	var names []string
	for _, o := range r.outcomes {
		if o.failed {
			names = append(names, o.name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("these parts failed: %s", strings.Join(names, "; "))
}

// verified records the variants that were right and then ran every timed pass, the fastest over those passes first.
func (r *report) verified(passed []cuda.Variant) {
	product := map[cuda.Variant]float64{}
	for _, variant := range passed {
		if !slices.ContainsFunc(r.cells, func(c cell) bool { return c.Table == rateTable && c.Column == string(variant) }) {
			continue
		}
		product[variant] = 1
		for _, c := range r.cells {
			if c.Table == passTable && c.Column == string(variant) {
				product[variant] *= c.Value
			}
		}
		r.record = append(r.record, cuda.Verification{Variant: variant, Capability: r.capability, Card: r.card, Date: r.started.Format(time.DateOnly)})
	}
	slices.SortFunc(r.record, func(a, b cuda.Verification) int { return cmp.Compare(product[a.Variant], product[b.Variant]) })
}

// toServe gives the fastest variant and the most conservative, of those that passed.
func (r *report) toServe() []cuda.Variant {
	var variants []cuda.Variant
	for i, v := range r.record {
		if i == 0 || v.Variant == cuda.MMA {
			variants = append(variants, v.Variant)
		}
	}
	return variants
}

// axes lists a table's rows and columns as they first came.
func (r *report) axes(table string) (rows, columns []string) {
	for _, c := range r.cells {
		if c.Table == table && !slices.Contains(rows, c.Row) {
			rows = append(rows, c.Row)
		}
		if c.Table == table && !slices.Contains(columns, c.Column) {
			columns = append(columns, c.Column)
		}
	}
	return rows, columns
}

func (r *report) save() error { return os.WriteFile(r.path, []byte(r.render()), 0o666) }

func (r *report) render() string {
	var b strings.Builder
	line := func(entries ...string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(entries, " | ")) }
	header := func(title string, columns ...string) {
		fmt.Fprintf(&b, "\n## %s\n\n", title)
		line(columns...)
		line(slices.Repeat([]string{"---"}, len(columns))...)
	}
	fmt.Fprintf(&b, "# deg on %s\n\nCompute capability %d.%d, a driver for CUDA %s, %s. Timings are of %s with seeded random weights.\n",
		r.card, r.capability/10, r.capability%10, cuda.DriverVersion(), r.started.Format(time.DateOnly), r.model)
	header("Parts", "Part", "Result", "Seconds")
	for _, o := range r.outcomes {
		line(o.name, o.result, fmt.Sprintf("%.0f", o.took.Seconds()))
	}
	for _, table := range tables {
		rows, columns := r.axes(table)
		if len(rows) > 0 {
			header(table, append([]string{""}, columns...)...)
		}
		for _, row := range rows {
			entries := make([]string, len(columns))
			for _, c := range r.cells {
				if c.Table == table && c.Row == row {
					entries[slices.Index(columns, c.Column)] = c.format()
				}
			}
			line(append([]string{row}, entries...)...)
		}
	}
	if len(r.record) > 0 && os.Getenv("DEG_EMULATOR") == "" {
		record, _ := json.MarshalIndent(r.record, "", "  ")
		fmt.Fprintf(&b, "\n## For kernels/cuda/verified.json\n\n```json\n%s\n```\n", record)
	}
	for _, o := range r.outcomes {
		if o.log != "" {
			fmt.Fprintf(&b, "\n## Output of %s\n\n```\n%s\n```\n", o.name, strings.TrimSpace(o.log))
		}
	}
	return b.String()
}

func (c cell) format() string {
	switch {
	case c.Text != "":
		return c.Text
	case c.Value >= 100:
		return fmt.Sprintf("%.0f", c.Value)
	}
	return fmt.Sprintf("%.3g", c.Value)
}
