package engine

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"deg/engine/model"
	"deg/engine/prompt"
	"deg/engine/readout"
	"deg/engine/scheduler"
	"deg/engine/tokenizer"
	"deg/kernels"
	"deg/weights"
)

// Config says what to load, and where. Its zero value loads the default model on the CPU.
type Config struct {
	// Model is a folder, a hub name or "deg-latest". Revision picks a hub model's branch, tag or commit.
	Model, Revision string
	// Device is "cpu", "cpu:avx2", "cpu:avx512", "cpu:neon", "reference", "cuda", or GPUs by number: "cuda:1", "cuda:0,1".
	Device string
	// Own, unless nil, is used in place of Device, and is not checked against the reference.
	Own kernels.Device
	// Threads is for the CPU. The default follows the container's CPU quota.
	Threads int
	// Format is a prompt format's name or file. The default follows the checkpoint.
	Format string
	// Limits takes its zeros from DefaultLimits.
	Limits Limits
	// CacheBytes is how much device memory may keep contexts between requests. A hit changes no answer.
	CacheBytes int64
	// Progress, unless nil, is told how downloads are going.
	Progress io.Writer
	// Observe, unless nil, is told of each pass. It must be quick.
	Observe func(PassStats)
}

type (
	// Limits bounds one request.
	Limits = readout.Limits
	// Cost is what a request is expected to take.
	Cost = readout.Cost
	// PassStats describes a pass that has ended.
	PassStats = scheduler.PassStats
)

// DefaultLimits leaves Work to the device: 2,048 full passes, a few minutes on a CPU.
var DefaultLimits = Limits{ContextTokens: 65536, Rows: 256, GeneratedTokens: 512}

// Info describes what an engine has loaded.
type Info struct {
	// Model is the checkpoint's versioned id.
	Model, Format string
	// Tuned says that the checkpoint was trained to decide.
	Tuned   bool
	Devices []string
	Limits  Limits
	// PassTokens is the most tokens in one pass of one device.
	PassTokens int
}

// Engine is a loaded model.
type Engine struct {
	info      Info
	reader    *readout.Reader
	scheduler *scheduler.Scheduler
}

// source is a checkpoint that is ready for a device to load.
type source struct {
	location   weights.Location
	checkpoint *weights.Checkpoint
	tokenizer  *tokenizer.Tokenizer
	program    *kernels.Program
}

func openSource(ctx context.Context, c Config) (s source, err error) {
	s.location, err = weights.Fetch(ctx, cmp.Or(c.Model, weights.Latest), weights.FetchOptions{Revision: c.Revision, Progress: c.Progress})
	if err != nil {
		return s, err
	}
	if s.checkpoint, err = weights.Open(s.location.Dir); err != nil {
		return s, err
	}
	if s.tokenizer, err = tokenizer.Load(s.checkpoint.TokenizerPath()); err == nil {
		if s.program, err = model.Build(s.checkpoint, s.tokenizer.Size()); err != nil {
			s.tokenizer.Close()
		}
	}
	if err != nil {
		s.checkpoint.Close()
	}
	return s, err
}

// Open loads a model, downloading it if need be, and checks the device's kernels against the reference.
func Open(ctx context.Context, c Config) (*Engine, error) {
	devices, err := openDevices(c.Device, c.Threads)
	if err != nil {
		return nil, err
	}
	if c.Own != nil {
		devices = []kernels.Device{c.Own}
	}
	s, err := openSource(ctx, c)
	if err != nil {
		return nil, err
	}
	defer s.checkpoint.Close()
	e, err := start(s, devices, c)
	if err != nil {
		s.tokenizer.Close()
	}
	return e, err
}

func start(s source, devices []kernels.Device, c Config) (*Engine, error) {
	format, err := prompt.Load(cmp.Or(c.Format, prompt.Pick(s.location.Name, s.program.Recurrent())))
	if err != nil {
		return nil, err
	}
	prompter, err := prompt.New(format, s.tokenizer)
	if err != nil {
		return nil, err
	}
	capacity := capacityFor(s.program, devices)
	limits := Limits{
		ContextTokens:   cmp.Or(c.Limits.ContextTokens, DefaultLimits.ContextTokens),
		Rows:            cmp.Or(c.Limits.Rows, DefaultLimits.Rows),
		GeneratedTokens: cmp.Or(c.Limits.GeneratedTokens, DefaultLimits.GeneratedTokens),
		Work:            cmp.Or(c.Limits.Work, 2048*capacity.Rows),
	}
	e := &Engine{
		info:   Info{Model: s.location.ID(), Format: format.Name, Tuned: format.Tuned, Limits: limits, PassTokens: capacity.Rows},
		reader: readout.NewReader(prompter, scheduler.CostOf(s.program), s.checkpoint.Config.Positions, limits),
	}

	runners := make([]kernels.Runner, len(devices))
	var loading errgroup.Group
	for i, device := range devices {
		e.info.Devices = append(e.info.Devices, device.Name())
		loading.Go(func() (err error) {
			if c.Own == nil {
				err = selfTest(device, s.program)
			}
			if err == nil {
				runners[i], err = device.Load(s.program, capacity)
			}
			return err
		})
	}
	if err := loading.Wait(); err != nil {
		for _, runner := range runners {
			if runner != nil {
				runner.Close()
			}
		}
		return nil, err
	}
	e.scheduler = scheduler.New(runners, scheduler.Settings{
		Program: s.program, Capacity: capacity, Prefix: prompter.PrefixTokens, CacheBytes: c.CacheBytes, Observe: c.Observe,
	})
	return e, nil
}

// capacityFor is what suits the device with the least memory, since replicas are alike.
func capacityFor(p *kernels.Program, devices []kernels.Device) kernels.Capacity {
	least := devices[0].Suggest(p)
	for _, device := range devices[1:] {
		if c := device.Suggest(p); c.Slots < least.Slots {
			least = c
		}
	}
	return least
}

// Info describes the engine.
func (e *Engine) Info() Info { return e.info }

// Err is nil while every device works.
func (e *Engine) Err() error { return e.scheduler.Err() }

// Close frees the model. No call may be running.
func (e *Engine) Close() {
	e.scheduler.Close()
	e.reader.Tokenizer.Close()
}
