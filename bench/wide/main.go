// Command wide times every feature of deg as users call it, and the five jobs under load, beside llama-server doing
// the same as constrained JSON. It ends with those rows, worst ratio first, and a verdict on each target of bench/cpu.
// Run it from the project's folder, with python3 and node on the path:
//
//	./build.sh && npm --prefix sdk/typescript ci && ./build.sh go run ./bench/wide --peers DIR --data DIR --model deg-mini
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"deg/bench/llamacpp"
	"deg/bench/load"
)

type wide struct {
	Parts []string  `arg:"" optional:"" enum:"features,jobs,training,${parts}" help:"What to measure, of ${enum}. The default is the first three and all that have a target."`
	Quick quickFlag `help:"Take few records and requests, and only some of the combinations, to end in minutes. Other flags still hold."`
	Seed  uint64    `default:"1" help:"Another seed gives other texts."`

	Features []string `default:"${features}" enum:"${features}" group:"Features" help:"Which, of ${enum}."`
	Sizes    []string `default:"small,large,long" enum:"small,large,long" group:"Features" help:"Texts of about 150, 1,600 and 7,000 tokens."`
	Ways     []string `default:"${ways}" enum:"${ways}" group:"Features" help:"How to call deg, of ${enum}."`
	Requests int      `default:"3" help:"Requests in a row of the table, or one for each client if that is more."`

	Jobs    []string `default:"triage,browser,rerank,prune,invoice" enum:"${jobs}" group:"Jobs" help:"Which, of ${enum}."`
	Clients []int    `default:"1,16,64" group:"Jobs" help:"Their numbers of clients."`

	Patience time.Duration `default:"2m" help:"llama-server is stopped once a row has taken it this long and twice deg's time. The ratio is then a lower bound."`

	llamacpp.Settings

	bench   *llamacpp.Bench
	scratch string
	rows    []row
}

// quickFlag changes other flags' defaults.
type quickFlag bool

func (quickFlag) BeforeResolve(ctx *kong.Context) error {
	defaults := map[string]any{
		"requests": "1", "patience": "3s", "clients": "1,16", "repeats": "1", "records": "5", "summary-records": "8", "train-records": "16",
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) { return defaults[flag.Name], nil }))
	return nil
}

func vars() kong.Vars {
	var features, jobs []string
	for _, f := range load.Features() {
		features = append(features, f.Name)
	}
	for name := range load.Jobs {
		jobs = append(jobs, name)
	}
	slices.Sort(jobs)
	return llamacpp.Vars.CloneWith(kong.Vars{
		"features": strings.Join(features, ","), "jobs": strings.Join(jobs, ","), "ways": "fill,decisions,systemone,cli,python,typescript",
	})
}

func main() {
	var w wide
	command := kong.Parse(&w, kong.Description("Time every feature of deg beside llama-server."), vars())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(w.run(ctx))
}

func (w *wide) run(ctx context.Context) (err error) {
	if slices.Min(append([]int{w.Requests}, w.Clients...)) < 1 {
		return errors.New("counts must be at least 1")
	}
	if len(w.Parts) == 0 {
		w.Parts = strings.Fields("summaries fills specialist products prefill features jobs training")
	}
	if w.bench, err = llamacpp.Open(w.Settings); err != nil {
		return err
	}
	if w.scratch, err = os.MkdirTemp("", "deg-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(w.scratch)
	// One part's failure should not cost the others their turn.
	for _, part := range w.Parts {
		if ctx.Err() != nil {
			break
		}
		measure := map[string]func(context.Context) error{"features": w.features, "jobs": w.jobs, "training": w.training}[part]
		if measure == nil {
			measure = func(ctx context.Context) error { return w.bench.Run(ctx, part) }
		}
		start := time.Now()
		if failure := measure(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", part, failure))
		}
		fmt.Fprintf(os.Stderr, "%s took %s\n", part, time.Since(start).Round(time.Second))
	}
	w.printRows()
	w.bench.PrintTargets()
	return err
}
