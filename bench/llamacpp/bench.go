package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"deg/bench/results"
	"deg/engine/records"
	"deg/kernels/cpu"
)

// Settings are a command's flags. They need Vars.
type Settings struct {
	Peers   string `required:"" env:"DEG_PEERS" type:"existingdir" help:"The folder that bench/peers.sh made."`
	Data    string `env:"DEG_DATA" type:"existingdir" help:"A folder of SOURCE.jsonl records, for the parts that score answers."`
	Deg     string `default:"bin/deg" type:"path" help:"The deg binary."`
	Results string `type:"path" help:"Keep finished rows in this file, and take them from it when run again."`
	Threads int    `default:"${threads}" help:"Threads for both systems."`

	Model      string   `default:"smollm2" help:"What deg answers requests with: a folder among the peers, a tuned model's folder, or deg-mini."`
	Checkpoint string   `default:"smollm2" help:"The real weights that llama.cpp runs, and that kl, decisions and train use: a NAME folder and a NAME.gguf among the peers."`
	Shapes     []string `default:"smollm2,qwen35-0.8b" help:"The same for the parts that need only shapes: prefill, decode, products and footprint."`

	Repeats      int `default:"5" help:"Runs whose median is taken, in those parts."`
	Prefill      int `default:"512" help:"Tokens of a prefill, of the deep decode's context and of the footprint's request."`
	ShortPrefill int `default:"32" help:"Tokens of the short prefill."`
	LongPrefill  int `default:"4096" help:"Tokens of the long prefill."`
	Decode       int `default:"128" help:"Tokens of a decode, and the most of a summary."`

	Records   int      `default:"50" help:"How many of each source's first records fills and specialist use."`
	Sources   []string `default:"banking77,boolq,sst5,sgd,squad2,sroie,snips" help:"The sources of fills."`
	Overlap   []string `default:"squad2" help:"The sources that are scored by token overlap."`
	MaxTokens int      `default:"256" help:"The most tokens that llama-server may write for a record."`

	SummarySource  string   `default:"dialogsum" help:"The source of summaries."`
	SummaryField   string   `default:"summary" help:"Its generated field."`
	SummaryRecords int      `default:"40" help:"How many of its first records."`
	Drafting       []string `sep:";" default:"${drafting}" help:"Sets of llama-server's flags for summaries, of which the fastest counts."`

	Specialist       string `placeholder:"DIR" help:"A model that was trained for one source."`
	SpecialistSource string `default:"banking77" help:"That source."`

	NestedRecords int      `default:"15" help:"How many of each source's first records nested uses."`
	NestedSources []string `default:"wnut17,tatqa,taskmaster4,foodordering,cuad" help:"The sources of nested."`

	KLSource        string   `name:"kl-source" default:"boolq" help:"The source whose texts are kl's prose."`
	KLTokens        int      `name:"kl-tokens" default:"800" help:"Tokens of that prose."`
	DecisionRecords int      `default:"50" help:"How many of each source's first records decisions uses."`
	DecisionSources []string `default:"banking77,boolq,sst5,sgd" help:"The sources of decisions."`

	TrainData    string `type:"existingfile" help:"The labelled records that train uses."`
	TrainRecords int    `default:"48" help:"How many of them, evenly spaced."`
}

// Vars fills in the flags' defaults. Its parts names all that Run can measure but train.
var Vars = kong.Vars{
	"threads": strconv.Itoa(runtime.GOMAXPROCS(0)),
	// In a replay of summaries of training texts, these sizes came within 1% of the best, which had longer n-grams.
	"drafting": "--spec-type none;--spec-type ngram-simple --spec-ngram-simple-size-n 4 --spec-ngram-simple-size-m 7",
	"parts":    "prefill,decode,products,summaries,fills,specialist,nested,kl,decisions,footprint",
}

// Bench is one run.
type Bench struct {
	Settings
	Saved *results.File

	device  cpu.Device
	targets []aim
}

// aim is a figure and the least that it should be. A figure that could not be measured is NaN.
type aim struct {
	name         string
	least, value float64
}

// Open checks the settings, and prints the machine.
func Open(s Settings) (b *Bench, err error) {
	if min(s.Threads, s.Repeats, s.Prefill, s.ShortPrefill, s.LongPrefill, s.Decode, s.Records, s.NestedRecords, s.KLTokens, s.DecisionRecords, s.TrainRecords,
		s.SummaryRecords, len(s.Drafting), len(s.Sources)) < 1 {
		return nil, errors.New("counts must be at least 1")
	}
	devices := cpu.Devices(s.Threads)
	if len(devices) == 0 {
		return nil, errors.New("deg has no tuned kernels for this CPU")
	}
	b = &Bench{Settings: s, device: devices[0]}
	machine := fmt.Sprintf("%s (family %d, model %d), deg on %s",
		strings.TrimSpace(cpuid.CPU.BrandName), cpuid.CPU.Family, cpuid.CPU.Model, b.device.Name())
	fmt.Printf("%s, llama.cpp on Q8_0 with as many threads.\n", machine)
	b.Saved, err = results.Open(s.Results, machine)
	return b, err
}

// Run measures one part and prints its table.
func (b *Bench) Run(ctx context.Context, part string) error {
	return map[string]func(context.Context) error{
		"prefill": b.prefill, "decode": b.decode, "products": b.products, "footprint": b.footprint, "train": b.train, "summaries": b.summaries,
		"fills": b.fills, "specialist": b.specialist, "nested": b.nested, "kl": b.divergence, "decisions": b.decisions,
	}[part](ctx)
}

func (b *Bench) aim(name string, least, value float64) {
	b.targets = append(b.targets, aim{name, least, value})
}

// PrintTargets gives a verdict on each target of the parts that have run.
func (b *Bench) PrintTargets() {
	if len(b.targets) > 0 {
		results.PrintHeader("Targets:", "Figure", "At least", "Measured", "Verdict")
	}
	for _, t := range b.targets {
		outcome := fmt.Sprintf("%.2f | %s", t.value, results.Verdict(t.value >= t.least))
		if math.IsNaN(t.value) {
			outcome = "| not measured"
		}
		fmt.Printf("| %s | %g | %s |\n", t.name, t.least, outcome)
	}
}

func (b *Bench) folder(model string) string { return filepath.Join(b.Peers, model) }
func (b *Bench) gguf(model string) string   { return filepath.Join(b.Peers, model+".gguf") }
func (b *Bench) llamaCpp(path string) string {
	return filepath.Join(b.Peers, "llama.cpp", path)
}

// firstRecords reads up to count records of a source.
func (b *Bench) firstRecords(source string, count int) ([]records.Record, error) {
	if b.Data == "" {
		return nil, errors.New("this part needs --data")
	}
	all, err := records.Read(filepath.Join(b.Data, source+".jsonl"))
	return all[:min(count, len(all))], err
}
