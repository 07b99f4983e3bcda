//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"deg/engine/model/synthetic"
	"deg/kernels/conformance"
	"deg/kernels/cuda"
)

type settings struct {
	Out      string         `default:"gpu-report.md" type:"path" help:"The report. It is rewritten after each part."`
	GPU      int            `help:"The GPU's number."`
	Variants []cuda.Variant `help:"The variants to run. The default is all that the card can."`
	Limit    time.Duration  `default:"7m45s" help:"When to stop, however much is left."`
	Python   string         `default:"python3" help:"A Python with PyTorch and transformers, for the peers."`
	Tiny     bool           `help:"Use tiny models and passes, to try the command on the emulator."`

	Part string `hidden:""`
	Work string `hidden:""`
}

func main() {
	var s settings
	command := kong.Parse(&s, kong.Description("Check and time deg's CUDA kernels on this host's GPU."))
	if s.Part != "" {
		command.FatalIfErrorf(s.runPart())
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(s.runAll(ctx))
}

// models lists the checkpoints that are checked. The first is also timed.
func (s *settings) models() []synthetic.Model {
	if s.Tiny {
		return []synthetic.Model{synthetic.TinyQwen35EqualHeads}
	}
	return []synthetic.Model{synthetic.Qwen35, synthetic.SmolLM2}
}

func (s *settings) folder(m synthetic.Model) string { return filepath.Join(s.Work, m.Name) }

func (s *settings) runAll(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	device, err := cuda.Open(s.GPU, cuda.Options{})
	if err != nil {
		return err
	}
	r := &report{path: s.Out, model: s.models()[0].Name, started: time.Now()}
	r.card, r.capability = device.Card()
	device.Close()
	if len(s.Variants) == 0 {
		s.Variants = cuda.Variants(r.capability)
	}
	if s.Work, err = os.MkdirTemp("", "gpu-report"); err != nil {
		return err
	}
	defer os.RemoveAll(s.Work)

	// Checks share the card. Timings have it to themselves.
	passed := s.check(ctx, r)
	for _, variant := range s.Variants {
		r.run(ctx, "timings, "+string(variant), 45*time.Second, s.part("timings", variant)...)
	}
	r.verified(passed)
	for _, variant := range r.toServe() {
		s.serve(ctx, r, variant)
	}
	s.peers(ctx, r)
	s.sanitize(ctx, r)

	fmt.Print(r.render())
	return errors.Join(r.save(), r.failures())
}

// check returns the variants that pass.
func (s *settings) check(ctx context.Context, r *report) []cuda.Variant {
	var running sync.WaitGroup
	var failed sync.Map
	referenceReady := sync.OnceValue(func() bool {
		return r.run(ctx, "weights and float32 answers", 150*time.Second, s.part("reference", "")...)
	})
	for _, variant := range s.Variants {
		must := func(name string, limit time.Duration, command ...string) {
			if !r.run(ctx, name+", "+string(variant), limit, command...) {
				failed.Store(variant, true)
			}
		}
		running.Go(func() {
			must("instructions", 30*time.Second, s.part("instructions", variant)...)
			must("kernel parity", 2*time.Minute, s.part("kernels", variant)...)
			must("gradient parity", 2*time.Minute, s.part("gradients", variant)...)
		})
		running.Go(func() {
			referenceReady()
			must("model parity", 2*time.Minute, s.part("models", variant)...)
		})
	}
	running.Wait()
	return slices.DeleteFunc(slices.Clone(s.Variants), func(v cuda.Variant) bool {
		_, found := failed.Load(v)
		return found
	})
}

// part is the command that runs one of runPart's cases.
func (s *settings) part(name string, variant cuda.Variant) []string {
	self, _ := os.Executable() // without it, the part fails to start and says so
	return []string{self, "--part", name, "--work", s.Work, "--variants", string(variant), fmt.Sprint("--gpu=", s.GPU), fmt.Sprint("--tiny=", s.Tiny)}
}

func (s *settings) runPart() error {
	if s.Part == "reference" {
		return s.writeReference()
	}
	variant := s.Variants[0]
	// Tuning would be slow under a sanitizer and misled while the card is shared, and changes no result.
	device, err := cuda.Open(s.GPU, cuda.Options{Variant: variant, Tune: s.Part == "timings" && !s.Tiny})
	if err != nil {
		return err
	}
	defer device.Close()
	switch s.Part {
	case "instructions":
		return checkInstructions(device, variant)
	case "kernels":
		return checkCases(device, variant, conformance.Suite())
	case "gradients":
		return checkLessons(device, variant, conformance.Lessons())
	case "models":
		return s.checkModels(device, variant)
	case "self-test":
		return s.selfTest(device)
	case "timings":
		return s.time(device, variant)
	}
	return fmt.Errorf("there is no part %q", s.Part)
}
