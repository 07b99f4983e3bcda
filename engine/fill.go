package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"deg/engine/readout"
	"deg/schema"
)

// Request is one text and the plan to fill from it.
type Request struct {
	Text    *schema.Text
	Plan    *schema.Plan
	Options schema.Options
	// Model is an index into Info.Models.
	Model int
}

// Reply is a filled value. As JSON it is the body of POST /v1/fill.
type Reply struct {
	Model string          `json:"model"`
	Value json.RawMessage `json:"value"`
	Meta  json.RawMessage `json:"meta"`
	Usage Usage           `json:"usage"`
	Plan  string          `json:"plan"`
	// TrainedSchema says whether the schema is one that the model was trained for. It is nil if there are none.
	TrainedSchema *bool `json:"trained_schema,omitempty"`

	// Entries is Meta for Go.
	Entries []schema.Entry `json:"-"`
}

// Usage is what a request took.
type Usage struct {
	// PromptTokens counts each token that the model read once, whether or not it was cached.
	PromptTokens    int `json:"prompt_tokens"`
	GeneratedTokens int `json:"generated_tokens"`
	// Windows is set where the text was read in more than one.
	Windows int `json:"windows,omitempty"`

	// These vary with what else the engine is doing, so they are not part of the JSON.
	CachedTokens int           `json:"-"`
	Compute      time.Duration `json:"-"` // of the passes that the request was in
	Queued       time.Duration `json:"-"` // the rest of its time
}

// Job is a request that has been tokenised and found to be within the limits.
type Job struct {
	Request
	Cost Cost
	// TrainedSchema is as in the Reply.
	TrainedSchema *bool
	job           *readout.Job
}

// Fill is Prepare and then Run.
func (e *Engine) Fill(ctx context.Context, request Request) (*Reply, error) {
	job, err := e.Prepare(request)
	if err != nil {
		return nil, err
	}
	return e.Run(ctx, job)
}

// Prepare checks a request and estimates its cost without running the model. What is wrong with the request itself
// comes back as a *schema.Error.
func (e *Engine) Prepare(request Request) (*Job, error) {
	for _, err := range []error{request.Text.Err(), request.Options.Check(), request.Plan.CheckOptions(request.Options)} {
		if err != nil {
			return nil, err
		}
	}
	if request.Model < 0 || request.Model >= len(e.tunings) {
		return nil, fmt.Errorf("there is no model %d among the engine's %d", request.Model, len(e.tunings))
	}
	job, err := e.reader.Prepare(request.Text, request.Plan, request.Options, e.tunings[request.Model])
	if err != nil {
		return nil, err
	}
	if !e.scheduler.Fits(job.Shape()) {
		return nil, &schema.Error{Code: schema.OverLimit, Message: fmt.Sprintf(
			"a context of %d tokens with these fields exceeds the token limit that the device's memory sets", job.Cost.ContextTokens)}
	}
	return &Job{Request: request, Cost: job.Cost, TrainedSchema: job.TrainedSchema(), job: job}, nil
}

// Run fills a job's plan, once. If the text has no value for a required field, it returns a *schema.Error of code
// Unfillable together with a reply that holds the other answers. Work stops soon after ctx ends.
func (e *Engine) Run(ctx context.Context, job *Job) (*Reply, error) {
	answer, usage, err := e.answer(ctx, job)
	if err != nil {
		return nil, err
	}
	filled, err := job.Plan.Assemble(job.Text, answer, job.Options)
	if filled == nil {
		return nil, err
	}
	return &Reply{
		Model: e.info.Models[job.Model].ID, Value: filled.Value, Meta: filled.Meta, Usage: usage, Plan: job.Plan.Hash,
		TrainedSchema: job.TrainedSchema, Entries: filled.Entries,
	}, err
}

func (e *Engine) answer(ctx context.Context, job *Job) (answer *schema.Answer, usage Usage, err error) {
	work := job.job
	if job.job = nil; work == nil {
		return nil, usage, errors.New("the job has been run already")
	}
	started := time.Now()
	tree, err := e.scheduler.Open(ctx, work.Shape())
	if err != nil {
		return nil, usage, err
	}
	defer func() {
		took := tree.Close()
		usage.CachedTokens, usage.Compute, usage.Queued = took.CachedTokens, took.Compute, max(0, time.Since(started)-took.Compute)
	}()
	answer, tokens, err := work.Run(ctx, tree)
	if usage.PromptTokens, usage.GeneratedTokens = tokens.Read, tokens.Generated; job.Cost.Windows > 1 {
		usage.Windows = job.Cost.Windows
	}
	return answer, usage, err
}
