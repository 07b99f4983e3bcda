// Command cpu measures deg's CPU path beside llama.cpp's Q8_0 and PyTorch, with the same threads in the same run, and
// prints Markdown tables. It needs Linux, bin/deg and a folder made by bench/peers.sh.
//
//	./build.sh && ./build.sh go run ./bench/cpu --peers DIR --data DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"deg/engine/records"
	"deg/kernels/cpu"
)

type bench struct {
	Parts   []string `arg:"" optional:"" enum:"speed,fills,nested,kl,decisions,footprint,train" default:"speed,fills,nested,kl,decisions,footprint" help:"What to measure, of ${enum}. The default is all but train."`
	Peers   string   `required:"" env:"DEG_PEERS" type:"existingdir" help:"The folder that bench/peers.sh made."`
	Data    string   `env:"DEG_DATA" type:"existingdir" help:"A folder of SOURCE.jsonl records, for all parts but speed, footprint and train."`
	Deg     string   `default:"bin/deg" type:"path" help:"The deg binary."`
	Results string   `type:"path" help:"Keep finished rows in this file, and take them from it when run again."`
	Threads int      `default:"${threads}" help:"Threads for both systems."`

	Shapes  []string `default:"smollm2,qwen35-0.8b" help:"The models for speed and footprint, each a NAME folder and a NAME.gguf in the peers' folder."`
	Model   string   `default:"smollm2" help:"The model for the parts that need real weights."`
	Repeats int      `default:"5" help:"Runs whose median is taken, in speed and footprint."`
	Prefill int      `default:"512" help:"Tokens of a prefill, of the deep decode's context and of the footprint's request."`
	Decode  int      `default:"128" help:"Tokens of a decode."`

	Records   int      `default:"50" help:"How many of each source's first records fills uses."`
	Sources   []string `default:"banking77,boolq,sst5,sgd,squad2,sroie,snips" help:"The sources of fills."`
	Overlap   []string `default:"squad2" help:"The sources that are scored by token overlap."`
	MaxTokens int      `default:"256" help:"The most tokens that llama-server may write."`

	NestedRecords int      `default:"15" help:"How many of each source's first records nested uses."`
	NestedSources []string `default:"wnut17,tatqa,taskmaster4,foodordering,cuad" help:"The sources of nested."`

	KLSource        string   `name:"kl-source" default:"boolq" help:"The source whose texts are kl's prose."`
	KLTokens        int      `name:"kl-tokens" default:"800" help:"Tokens of that prose."`
	DecisionRecords int      `default:"50" help:"How many of each source's first records decisions uses."`
	DecisionSources []string `default:"banking77,boolq,sst5,sgd" help:"The sources of decisions."`

	TrainData    string `type:"existingfile" help:"The labelled records that train uses."`
	TrainRecords int    `default:"48" help:"How many of them, evenly spaced."`

	device cpu.Device
	saved  *results
}

func main() {
	var b bench
	command := kong.Parse(&b, kong.Description("Measure deg's CPU path beside llama.cpp and PyTorch."),
		kong.Vars{"threads": strconv.Itoa(runtime.GOMAXPROCS(0))})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(b.run(ctx))
}

func (b *bench) run(ctx context.Context) (err error) {
	if min(b.Threads, b.Repeats, b.Prefill, b.Decode, b.Records, b.NestedRecords, b.KLTokens, b.DecisionRecords, b.TrainRecords) < 1 {
		return errors.New("counts must be at least 1")
	}
	devices := cpu.Devices(b.Threads)
	if len(devices) == 0 {
		return errors.New("deg has no tuned kernels for this CPU")
	}
	b.device = devices[0]
	machine := fmt.Sprintf("%s (family %d, model %d), deg on %s",
		strings.TrimSpace(cpuid.CPU.BrandName), cpuid.CPU.Family, cpuid.CPU.Model, b.device.Name())
	if b.saved, err = openResults(b.Results, machine); err != nil {
		return err
	}
	fmt.Printf("%s. Peers have as many threads, and llama.cpp runs Q8_0.\n", machine)
	parts := map[string]func(context.Context) error{
		"speed": b.speed, "kl": b.divergence, "decisions": b.decisions, "footprint": b.footprint, "train": b.train,
		"fills":  func(ctx context.Context) error { return b.fills(ctx, b.Sources, b.Records) },
		"nested": func(ctx context.Context) error { return b.fills(ctx, b.NestedSources, b.NestedRecords) },
	}
	for _, part := range b.Parts {
		if err := parts[part](ctx); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

func (b *bench) folder(model string) string { return filepath.Join(b.Peers, model) }
func (b *bench) gguf(model string) string   { return filepath.Join(b.Peers, model+".gguf") }
func (b *bench) llamaCpp(path string) string {
	return filepath.Join(b.Peers, "llama.cpp", path)
}

// firstRecords reads up to count records of a source.
func (b *bench) firstRecords(source string, count int) ([]records.Record, error) {
	if b.Data == "" {
		return nil, errors.New("this part needs --data")
	}
	all, err := records.Read(filepath.Join(b.Data, source+".jsonl"))
	return all[:min(count, len(all))], err
}
