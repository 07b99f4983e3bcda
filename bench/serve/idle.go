package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"deg/engine"
	"deg/kernels"
	"deg/schema"
	"deg/server"
)

// idleCommand is deg's server in front of something that does nothing, in a process of its own so that its CPU time
// can be read.
type idleCommand struct {
	server.Config
	Model string
	What  string `enum:"device,engine" required:""`
}

func (c *idleCommand) Run(ctx context.Context) error {
	s, err := server.Listen(c.Config, slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}
	return s.Serve(ctx, []string{c.Model}, func(ctx context.Context, observe func(engine.PassStats)) (server.Engine, error) {
		if c.What == "engine" {
			return idleEngine{}, nil
		}
		return engine.Open(ctx, engine.Config{Model: c.Model, Own: idleDevice{}, CacheBytes: 256 << 20, Observe: observe})
	})
}

// idleDevice has a GPU's capacity and gives every token the same score. All else is real: tokenizing, prompts,
// scheduling, readouts and assembly.
type idleDevice struct{}

func (idleDevice) Name() string       { return "idle" }
func (idleDevice) Tolerance() float64 { return 0 }

func (idleDevice) Suggest(*kernels.Program) kernels.Capacity {
	return kernels.Capacity{
		Rows: 8192, Nodes: 1 << 15, Reads: 1 << 14, Listed: 1 << 18, Masks: 256, Slots: 1 << 20, Traces: 1 << 15, States: 1024, InFlight: 2,
	}
}

func (idleDevice) Load(*kernels.Program, kernels.Capacity) (kernels.Runner, error) {
	return idleDevice{}, nil
}
func (idleDevice) Start(*kernels.Pass)                            {}
func (idleDevice) Close()                                         {}
func (idleDevice) Inspect(kernels.Buffer, int) ([]float32, error) { return nil, errors.ErrUnsupported }

func (idleDevice) Wait(p *kernels.Pass) error {
	clear(p.Scores)
	for i := range p.Sampled {
		p.Sampled[i] = 100 // only the warm-up samples, and any token of text will do
	}
	return nil
}

// idleEngine neither tokenizes nor schedules. It picks each field's first option, and assembles the value for real.
type idleEngine struct{}

func (idleEngine) Err() error { return nil }

func (idleEngine) Info() engine.Info {
	return engine.Info{
		Model: "idle", Models: []engine.Model{{Name: "idle", ID: "idle"}}, Devices: []string{"idle"},
		PassTokens: 8192, Limits: engine.Limits{GeneratedTokens: 1, Work: 1 << 20},
	}
}

func (idleEngine) Prepare(r engine.Request) (*engine.Job, error) {
	return &engine.Job{Request: r, Cost: engine.Cost{Work: 1}}, nil
}

func (idleEngine) Run(_ context.Context, job *engine.Job) (*engine.Reply, error) {
	root := &schema.Answer{}
	for _, f := range job.Plan.Root.Fields {
		answer := &schema.Answer{Picked: []int{0}}
		for i := range f.Options {
			answer.Probabilities = append(answer.Probabilities, 1/float64(i+2))
		}
		root.Children = append(root.Children, answer)
	}
	filled, err := job.Plan.Assemble(job.Text, root, job.Options)
	if err != nil {
		return nil, err
	}
	return &engine.Reply{Model: "idle", Value: filled.Value, Meta: filled.Meta, Entries: filled.Entries, Plan: job.Plan.Hash}, nil
}
