package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"deg/engine/readout"
	"deg/engine/scheduler"
	"deg/kernels"
)

// Config says what to load, and where. Its zero value loads the default model on the CPU.
type Config struct {
	// Model is a folder, a hub name, "deg-latest" or "deg-mini". Revision picks a hub model's branch, tag or commit.
	Model, Revision string
	// Also names more models of the same base, which share its memory and its passes. Request.Model picks one.
	Also []string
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
	// NoGuesses makes generation take one pass for each token. That changes no answer, and is for comparisons.
	NoGuesses bool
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
	// Model is the first model's versioned id.
	Model, Format string
	// Tuned says that it was trained to decide.
	Tuned   bool
	Devices []string
	Limits  Limits
	// PassTokens is the most tokens in one pass of one device.
	PassTokens int
	// Models lists Config.Model and then Config.Also.
	Models []Model
}

// Model is one of the models that an engine answers with.
type Model struct {
	// Name is a hub name or a folder's base name, and ID adds the version.
	Name, ID string
	// Tuned says that it was trained to decide, and Calibrated that it has fitted temperatures.
	Tuned, Calibrated bool
}

// Find gives the index of the model with a name or an id.
func (i Info) Find(name string) (index int, found bool) {
	index = slices.IndexFunc(i.Models, func(m Model) bool { return m.Name == name || m.ID == name })
	return index, index >= 0
}

// Engine is a loaded model.
type Engine struct {
	info      Info
	reader    *readout.Reader
	tunings   []*readout.Tuning // follows info.Models
	scheduler *scheduler.Scheduler
	devices   []kernels.Device
}

// Open loads a model, downloading it if need be, and checks the device's kernels against the reference.
func Open(ctx context.Context, c Config) (*Engine, error) {
	s, err := OpenSource(ctx, c)
	if err != nil {
		return nil, err
	}
	e, err := start(s, c)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.checkpoint.Close()
	return e, nil
}

func start(s *Source, c Config) (*Engine, error) {
	tunings, err := s.tunings()
	if err != nil {
		return nil, err
	}
	devices, capacity := s.Devices, capacityFor(s.Program, s.Devices)
	limits := Limits{
		ContextTokens:   cmp.Or(c.Limits.ContextTokens, DefaultLimits.ContextTokens),
		Rows:            cmp.Or(c.Limits.Rows, DefaultLimits.Rows),
		GeneratedTokens: cmp.Or(c.Limits.GeneratedTokens, DefaultLimits.GeneratedTokens),
		Work:            cmp.Or(c.Limits.Work, 2048*capacity.Rows),
	}
	e := &Engine{tunings: tunings, devices: s.opened, info: Info{Limits: limits, PassTokens: capacity.Rows}}
	runners := make([]kernels.Runner, len(devices))
	var loading errgroup.Group
	loading.Go(func() (err error) { // it waits for the tokenizer
		if e.reader, err = s.Reader(limits); err != nil {
			return err
		}
		e.reader.NoGuesses = c.NoGuesses
		return e.describeModels(s)
	})
	for i, device := range devices {
		e.info.Devices = append(e.info.Devices, device.Name())
		loading.Go(func() (err error) {
			if c.Own == nil {
				err = selfTest(device, s.Program)
			}
			if err == nil {
				runners[i], err = device.Load(s.Program, capacity)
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
		Program: s.Program, Capacity: capacity, Prefix: e.reader.PrefixTokens, CacheBytes: c.CacheBytes, Observe: c.Observe,
	})
	return e, nil
}

func (e *Engine) describeModels(s *Source) error {
	for _, tuned := range s.Tuned {
		m := Model{Name: s.Location.Name, ID: s.Location.ID(), Tuned: e.reader.Tuned}
		if tuned != nil {
			m = Model{Name: tuned.Name, ID: tuned.ID(), Tuned: m.Tuned || tuned.General || len(tuned.Schemas) > 0, Calibrated: tuned.Calibrated()}
		}
		if _, taken := e.info.Find(m.Name); taken {
			return fmt.Errorf("two of the models are named %s; rename a folder", m.Name)
		}
		e.info.Models = append(e.info.Models, m)
	}
	e.info.Format, e.info.Model, e.info.Tuned = e.reader.Name, e.info.Models[0].ID, e.info.Models[0].Tuned
	return nil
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
	closeDevices(e.devices)
}
