// Command batch measures deg batch against its two targets, and prints Markdown tables with a verdict on each.
//
//	./build.sh && ./build.sh go run ./bench/batch --model DIR
package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/results"
	"deg/bench/target"
	"deg/engine"
	"deg/engine/model/synthetic"
)

type bench struct {
	Part  string `arg:"" optional:"" enum:"both,speed,memory" default:"both" help:"What to measure: one of ${enum}."`
	Model string `default:"HuggingFaceTB/SmolLM2-135M-Instruct" help:"The model for speed. Memory is measured on a tiny one with random weights."`
	Deg   string `default:"bin/deg" type:"path" help:"The deg binary."`
	Rows  int    `default:"192" help:"Rows in each run of speed."`
	Small int    `default:"10000" help:"Rows in the smaller run of memory. The larger has ten times as many."`

	scratch string
}

var triage = load.Jobs["triage"]

const textSeed = 1

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var b bench
	command := kong.Parse(&b, kong.Description("Measure deg batch."))
	command.FatalIfErrorf(b.run(ctx))
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.Rows < 2 || b.Small < 1 {
		return errors.New("--rows must be at least 2, and --small at least 1")
	}
	if b.scratch, err = os.MkdirTemp("", "deg-bench-batch"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.Part != "memory" {
		err = b.speed(ctx)
	}
	if b.Part != "speed" && err == nil {
		err = b.memory(ctx)
	}
	return err
}

// batch makes a table of so many rows, and the command that fills it.
func (b *bench) batch(ctx context.Context, rows int, text func(int) string, arguments ...string) (*exec.Cmd, error) {
	file, err := os.Create(filepath.Join(b.scratch, "rows.csv"))
	if err != nil {
		return nil, err
	}
	table := [][]string{{"id", "text"}}
	for i := range rows {
		table = append(table, []string{strconv.Itoa(i), text(i)})
	}
	command := exec.CommandContext(ctx, b.Deg, slices.Concat([]string{"batch", file.Name(), "--quiet"}, arguments)...)
	command.Stderr = os.Stderr
	return command, errors.Join(csv.NewWriter(file).WriteAll(table), file.Close())
}

// speed gives every run the same rows, and so the same tokens.
func (b *bench) speed(ctx context.Context) error {
	text := func(i int) string { return triage(textSeed, i).Text }
	results.PrintHeader(fmt.Sprintf("%d rows of the triage job on %s:", b.Rows, b.Model), "Run", "Tokens/s", "Of the engine's best", "Target 90%")
	best, tokens, err := b.engineAlone(ctx)
	if err != nil {
		return err
	}
	server, err := process.Start(ctx, b.Deg, "serve", "--model", b.Model)
	if err != nil {
		return err
	}
	defer server.Stop()
	for _, way := range [][]string{{"--model", b.Model}, {"--url", server.URL}} {
		// A run of one other row takes the time of loading and warming, which the engine's figure leaves out too.
		var seconds [2]float64
		for i, rows := range []int{1, 1 + b.Rows} {
			command, err := b.batch(ctx, rows, func(row int) string { return text((row + b.Rows) % (1 + b.Rows)) },
				append(way, "--schema", string(triage.SchemaJSON()), "--out", filepath.Join(b.scratch, "out.jsonl"), "--overwrite")...)
			if err != nil {
				return err
			}
			started := time.Now()
			if err := command.Run(); err != nil {
				return err
			}
			seconds[i] = time.Since(started).Seconds()
		}
		rate := float64(tokens) / (seconds[1] - seconds[0])
		fmt.Printf("| deg batch %s | %.0f | %.0f%% | %s |\n", way[0], rate, 100*rate/best, results.Verdict(rate >= 0.9*best))
	}
	return nil
}

// engineAlone gives the best tokens a second over several numbers of callers, and the rows' tokens.
func (b *bench) engineAlone(ctx context.Context) (best float64, tokens int, err error) {
	alone, err := target.OpenAlone(ctx, engine.Config{Model: b.Model}, triage)
	if err != nil {
		return 0, 0, err
	}
	defer alone.Close()
	fill := alone.Source(textSeed)
	fill(b.Rows)(ctx)
	for _, callers := range []int{16, 64} {
		tokens = 0
		r, err := load.AnswerAll(ctx, fill, load.Load{Clients: callers, Requests: b.Rows, Check: func(_ int, o load.Outcome) { tokens += o.Tokens }})
		if err != nil {
			return 0, 0, err
		}
		best = max(best, r.TokensPerSecond)
		fmt.Printf("| the engine alone, %d callers | %.0f | | |\n", callers, r.TokensPerSecond)
	}
	return best, tokens, nil
}

func (b *bench) memory(ctx context.Context) error {
	tiny, folder := synthetic.TinyLlama, filepath.Join(b.scratch, "model")
	tiny.Layers, tiny.Hidden, tiny.MLP, tiny.Heads, tiny.KVHeads = tiny.Layers[:1], 64, 64, 1, 1
	if err := synthetic.Write(folder, tiny); err != nil {
		return err
	}
	results.PrintHeader("Peak resident MB, on a model of one narrow layer:", "Texts", fmt.Sprint(b.Small, " rows"), fmt.Sprint(10*b.Small, " rows"), "Target 1.1×")
	// The second kind also fills the tokenizer's table of recent words, which has a fixed number of slots.
	for _, kind := range []struct {
		name string
		text func(int) string
	}{
		{"all different, from 1,000 words", func(row int) string { return fmt.Sprintf("Order %d %d is late.", row/1000, row%1000) }},
		{"each with a new word", func(row int) string { return fmt.Sprintf("Order %d is late.", row) }},
	} {
		var peaks [2]float64
		for i, rows := range []int{b.Small, 10 * b.Small} {
			command, err := b.batch(ctx, rows, kind.text, "--model", folder, "--schema", `{"required":["late"],"properties":{"late":{"type":"boolean"}}}`)
			if err == nil {
				peaks[i], err = peakMegabytes(command, rows)
			}
			if err != nil {
				return err
			}
		}
		fmt.Printf("| %s | %.1f | %.1f | %.2f×, %s |\n", kind.name, peaks[0], peaks[1], peaks[1]/peaks[0], results.Verdict(peaks[1] <= 1.1*peaks[0]))
	}
	return nil
}

// peakMegabytes runs a command, and reads its peak as the rows come.
func peakMegabytes(command *exec.Cmd, rows int) (peak float64, err error) {
	out, err := command.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	filled := 0
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), `"value":`) {
			filled++
		}
		if filled%100 == 1 {
			if megabytes, err := process.PeakMegabytes(command.Process.Pid); err == nil { // it may have ended
				peak = megabytes
			}
		}
	}
	if err = command.Wait(); err == nil && (filled != rows || peak == 0) {
		err = fmt.Errorf("%d of %d rows were filled, at a peak of %.0f MB", filled, rows, peak)
	}
	return peak, err
}
