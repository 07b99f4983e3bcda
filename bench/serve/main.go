// Command serve measures deg's server, and prints Markdown tables with a verdict on each target. It needs bin/deg and
// a folder made by bench/peers.sh, and sends only to servers that it starts itself on the loopback interface.
//
//	./build.sh && ./build.sh go run ./bench/serve --peers DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"deg/bench/load"
	"deg/bench/process"
)

type bench struct {
	Parts   []string `arg:"" optional:"" enum:"frontend,throughput,overload,fairness" help:"What to measure, of ${enum}. The default is all."`
	Peers   string   `required:"" env:"DEG_PEERS" type:"existingdir" help:"The folder that bench/peers.sh made."`
	Model   string   `default:"smollm2" help:"A NAME folder and a NAME.gguf in the peers' folder."`
	Deg     string   `default:"bin/deg" type:"path" help:"The deg binary."`
	Threads int      `default:"${threads}" help:"Threads for both systems."`

	FrontendTime time.Duration `default:"5s" help:"How long each run of frontend lasts."`
	FrontendRate float64       `default:"2000" help:"Its requests a second."`
	Requests     int           `default:"192" help:"Requests in each run of throughput at 64 clients. Runs with fewer clients send a third."`
	PeerSlots    []int         `default:"1,16" help:"The values of llama-server's --parallel to try, of which the best counts."`
	PeerRequests int           `default:"64" help:"Requests in each run of llama-server."`
	Soak         time.Duration `default:"10m" help:"How long overload lasts."`
	SoakInputs   int           `default:"128" help:"How many inputs it takes in turn. Each is first answered alone."`
	Shorts       int           `default:"100" help:"Short requests in each row of fairness."`

	// seed gives each run inputs that no cache has seen.
	seed uint64
}

func main() {
	var commands struct {
		Run  bench       `cmd:"" default:"withargs" help:"Measure."`
		Idle idleCommand `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := kong.Parse(&commands, kong.Description("Measure deg's server."),
		kong.Vars{"threads": strconv.Itoa(runtime.GOMAXPROCS(0))}, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

func (b *bench) Run(ctx context.Context) error {
	if min(b.Threads, b.Requests/3, b.PeerRequests, b.SoakInputs, b.Shorts) < 1 || min(b.FrontendTime, b.Soak) <= 0 || b.FrontendRate <= 0 {
		return errors.New("counts and times must be above 0, and --requests at least 3")
	}
	fmt.Printf("%s, %s on %d threads. The clients share the machine.\n", strings.TrimSpace(cpuid.CPU.BrandName), b.Model, b.Threads)
	parts := map[string]func(context.Context) error{
		"frontend": b.frontend, "throughput": b.throughput, "overload": b.overload, "fairness": b.fairness,
	}
	if len(b.Parts) == 0 {
		b.Parts = []string{"frontend", "throughput", "overload", "fairness"}
	}
	for _, part := range b.Parts {
		if err := parts[part](ctx); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

func (b *bench) folder() string { return filepath.Join(b.Peers, b.Model) }

func (b *bench) startDeg(ctx context.Context) (*process.Server, error) {
	return process.Start(ctx, b.Deg, "serve", "--model", b.folder(), "--threads", strconv.Itoa(b.Threads))
}

// fresh sends inputs that have not been sent before.
func (b *bench) fresh(s *process.Server, api load.API, job load.Job) load.Source {
	b.seed++
	return load.Target{URL: s.URL, API: api}.Source(job, b.seed, 0)
}

// metric reads one series of a deg server.
func metric(s *process.Server, name string) (float64, error) {
	response, err := http.Get(s.URL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}
