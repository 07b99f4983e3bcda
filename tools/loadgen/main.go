// Command loadgen drives a server's fill, Decisions or SystemOne API, and reports latency against load.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"deg/bench/load"
	"deg/bench/wire"
)

type command struct {
	URL   string `default:"http://127.0.0.1:8790" help:"The server's root."`
	API   string `default:"fill" enum:"${apis}" help:"One of ${enum}."`
	Job   string `default:"triage" enum:"${jobs}" help:"One of ${enum}."`
	Model string `placeholder:"NAME" help:"The model to name. The default is the API's usual one."`
	Key   string `env:"DEG_API_KEY" placeholder:"KEY" help:"The bearer key."`

	Clients  []int         `xor:"loop" placeholder:"N" help:"A closed loop: one run for each number of clients. The default is 1,16,64."`
	Rate     []float64     `xor:"loop" placeholder:"N" help:"Fixed arrivals: one run for each number of requests a second, timed from when they were due."`
	MaxOpen  int           `default:"4096" help:"The most requests open at a fixed rate. Later ones wait, and their wait counts."`
	Duration time.Duration `default:"10s" help:"How long each run starts requests for."`
	Requests int           `placeholder:"N" help:"End each run after this many requests, if that comes sooner."`
	Timeout  time.Duration `default:"10m" help:"How long a request may take."`
	Distinct int           `placeholder:"N" help:"Repeat this many inputs, to measure caches. By default none comes twice."`
	Seed     *uint64       `placeholder:"N" help:"Picks the inputs. The default is new each time, so that no cache has seen them."`

	JSON  bool   `name:"json" help:"Print JSON in place of a table."`
	Chart string `type:"path" placeholder:"FILE" help:"Draw latency against load in an .svg, .png or .pdf file."`
}

func parser(c *command) *kong.Kong {
	return kong.Must(c, kong.Name("loadgen"), kong.Description("Measure a server's latency against load."), kong.Vars{
		"apis": strings.Join(slices.Sorted(maps.Keys(load.APIs)), ","), "jobs": strings.Join(slices.Sorted(maps.Keys(load.Jobs)), ","),
	})
}

func main() {
	var c command
	k := parser(&c)
	_, err := k.Parse(os.Args[1:])
	k.FatalIfErrorf(err)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	k.FatalIfErrorf(c.run(ctx, os.Stdout))
}

// Validate is called by kong.
func (c *command) Validate() error {
	if _, err := wire.ParseURL(c.URL); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	if c.MaxOpen < 1 || c.Duration <= 0 || slices.ContainsFunc(c.loads(), func(l load.Load) bool { return l.Clients < 1 }) ||
		slices.ContainsFunc(c.Rate, func(rate float64) bool { return !(rate > 0 && rate < 1e9) }) {
		return errors.New("--clients, --rate, --max-open and --duration must be above 0")
	}
	return checkChartName(c.Chart)
}

func (c *command) loads() (loads []load.Load) {
	for _, rate := range c.Rate {
		loads = append(loads, load.Load{Clients: c.MaxOpen, Rate: rate, Duration: c.Duration, Requests: c.Requests})
	}
	clients := c.Clients
	if len(clients)+len(loads) == 0 {
		clients = []int{1, 16, 64}
	}
	for _, count := range clients {
		loads = append(loads, load.Load{Clients: count, Duration: c.Duration, Requests: c.Requests})
	}
	return loads
}

func (c *command) run(ctx context.Context, out io.Writer) error {
	seed := uint64(rand.Uint32())
	if c.Seed != nil {
		seed = *c.Seed
	}
	target, job := load.Target{URL: c.URL, Key: c.Key, Model: c.Model, API: load.APIs[c.API], Timeout: c.Timeout}, load.Jobs[c.Job]
	// One request of its own warms the server, and finds a wrong address, key or model at once.
	if first := load.Run(ctx, target.Source(job, ^seed, 0), load.Load{Clients: 1, Requests: 1}); first.Failed > 0 {
		return fmt.Errorf("the first request failed: %s", first.FirstFailure)
	}
	table := out
	if c.JSON {
		table = io.Discard
	}
	fmt.Fprintf(table, "%s through %s, seed %d\n%12s %10s %10s %10s %10s %9s %8s %7s\n",
		c.Job, target.API.Path, seed, "load", "p50 ms", "p99 ms", "requests/s", "tokens/s", "answered", "refused", "failed")
	var reports []load.Report
	var failure error
	for i, l := range c.loads() {
		r := load.Run(ctx, target.Source(job, seed+uint64(i), c.Distinct), l)
		reports = append(reports, r)
		fmt.Fprintf(table, "%12s %10.1f %10.1f %10.1f %10.0f %9d %8d %7d\n",
			label(r), r.P50, r.P99, r.RequestsPerSecond, r.TokensPerSecond, r.Answered, r.Refused, r.Failed)
		if r.Failed > 0 {
			failure = fmt.Errorf("requests failed at %s, the first with: %s", label(r), r.FirstFailure)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if c.JSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		failure = errors.Join(failure, encoder.Encode(map[string]any{"job": c.Job, "api": c.API, "seed": seed, "runs": reports}))
	}
	if c.Chart != "" {
		failure = errors.Join(failure, drawChart(c.Chart, c.Job+" through "+target.API.Path, reports))
	}
	return failure
}

func label(r load.Report) string {
	switch {
	case r.Rate > 0:
		return fmt.Sprintf("%g/s", r.Rate)
	case r.Clients == 1:
		return "1 client"
	}
	return fmt.Sprintf("%d clients", r.Clients)
}
