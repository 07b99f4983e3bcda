// Command sdk measures what the SDKs add to a raw HTTP call, and decide_batch beside the engine alone. It prints
// Markdown tables with a verdict on each target, and sends only to servers that it starts on the loopback interface.
// Run it from the project's folder, with python3 and node on the path:
//
//	./build.sh && npm --prefix sdk/typescript ci && ./build.sh go run ./bench/sdk --model MODEL
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/results"
	"deg/bench/target"
	"deg/engine"
	"deg/engine/model/synthetic"
)

type bench struct {
	Parts   []string `enum:"calls,batch" default:"calls,batch" help:"What to measure, of ${enum}. The default is both."`
	Model   string   `default:"HuggingFaceTB/SmolLM2-135M-Instruct" help:"The model for batch. calls uses a tiny one, whose time hides nothing."`
	Deg     string   `default:"bin/deg" type:"existingfile" help:"The deg binary."`
	Threads int      `default:"${threads}" help:"Threads for batch."`
	Calls   int      `default:"300" help:"Calls of each kind, after half as many to warm up."`
	Texts   int      `default:"96" help:"Texts for decide_batch. Each run of the engine alone has half as many."`
}

var triage = load.Jobs["triage"]

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := kong.Parse(&bench{}, kong.Description("Measure the SDKs."),
		kong.Vars{"threads": strconv.Itoa(runtime.GOMAXPROCS(0))}, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

func (b *bench) Run(ctx context.Context) error {
	if min(b.Threads, b.Calls, b.Texts/2) < 1 {
		return errors.New("counts must be above 0, and --texts at least 2")
	}
	parts := map[string]func(context.Context) error{"calls": b.calls, "batch": b.batch}
	for _, part := range b.Parts {
		if err := parts[part](ctx); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

func (b *bench) calls(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "deg-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := synthetic.Write(folder, synthetic.TinyLlama); err != nil {
		return err
	}
	s, err := process.Start(ctx, b.Deg, "serve", "--model", folder, "--threads", "1")
	if err != nil {
		return err
	}
	defer s.Stop()
	input := map[string]any{"url": s.URL, "calls": b.Calls}
	for name, api := range load.APIs {
		input[name] = api.Body("deg-latest", triage(0, 0))
	}
	results.PrintHeader("Medians over calls that take turns with raw ones, for a ticket with 5 decisions. A raw call posts prepared bytes "+
		"on a kept-alive connection, and reads the reply without parsing it. The target is 0.5 ms added:",
		"Call", "Raw ms", "Added ms", "Added CPU ms", "Target")
	for _, client := range [][2]string{{"python3", "calls.py"}, {"node", "calls.mjs"}} {
		var rows []struct {
			Name            string
			Raw, Added, CPU float64
		}
		if err := process.Script(exec.CommandContext(ctx, client[0], "bench/sdk/"+client[1]), input, &rows); err != nil {
			return err
		}
		for _, r := range rows {
			fmt.Printf("| %s | %.2f | %.3f | %.3f | %s |\n", r.Name, r.Raw, r.Added, r.CPU, results.Verdict(r.Added <= 0.5))
		}
	}
	return nil
}

func (b *bench) batch(ctx context.Context) error {
	results.PrintHeader(fmt.Sprintf("The triage job on %d threads, with no text repeated:", b.Threads), "System", "Tokens/s")
	best, err := b.engineAlone(ctx)
	if err != nil {
		return err
	}
	s, err := process.Start(ctx, b.Deg, "serve", "--model", b.Model, "--threads", strconv.Itoa(b.Threads))
	if err != nil {
		return err
	}
	defer s.Stop()
	texts := make([]string, 2+b.Texts)
	for i := range texts {
		texts[i] = triage(0, i).Text
	}
	var rate float64
	input := map[string]any{"url": s.URL, "schema": triage.SchemaJSON(), "warm_up": texts[:2], "texts": texts[2:]}
	if err := process.Script(exec.CommandContext(ctx, "python3", "bench/sdk/batch.py"), input, &rate); err != nil {
		return err
	}
	fmt.Printf("| decide_batch | %.0f |\n\nThat is %.0f%% of the engine's best (target 90%%, %s).\n", rate, 100*rate/best, results.Verdict(rate >= 0.9*best))
	return nil
}

// engineAlone gives the most tokens a second that calls in this process reach.
func (b *bench) engineAlone(ctx context.Context) (best float64, err error) {
	alone, err := target.OpenAlone(ctx, engine.Config{Model: b.Model, Threads: b.Threads}, triage)
	if err != nil {
		return 0, err
	}
	defer alone.Close()
	warmUp, requests := load.Load{Clients: 1, Requests: 1}, b.Texts/2
	for run, l := range []load.Load{warmUp, {Clients: 1, Requests: requests}, {Clients: 4, Requests: requests}, {Clients: 48, Requests: requests}} {
		r, err := load.AnswerAll(ctx, alone.Source(uint64(1+run)), l)
		if err != nil {
			return 0, err
		}
		if run > 0 {
			fmt.Printf("| the engine alone, %d at once | %.0f |\n", l.Clients, r.TokensPerSecond)
			best = max(best, r.TokensPerSecond)
		}
	}
	return best, nil
}
