package target

import (
	"context"
	"net/http"

	"deg/bench/load"
	"deg/engine"
	"deg/schema"
)

// Alone is what servers, batches and SDKs are measured against: an engine that fills one job's plan in this process.
type Alone struct {
	*engine.Engine
	job  load.Job
	plan *schema.Plan
}

// OpenAlone takes a job whose questions never change. The caller closes the engine.
func OpenAlone(ctx context.Context, c engine.Config, job load.Job) (*Alone, error) {
	plan, err := schema.Compile(job.SchemaJSON())
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(ctx, c)
	if err != nil {
		return nil, err
	}
	return &Alone{e, job, plan}, nil
}

// Source fills the job's texts of a seed.
func (a *Alone) Source(seed uint64) load.Source {
	return func(index int) func(context.Context) load.Outcome {
		text := schema.NewText(a.job(seed, index).Text)
		return func(ctx context.Context) load.Outcome {
			reply, err := a.Fill(ctx, engine.Request{Text: text, Plan: a.plan})
			if err != nil {
				return load.Outcome{Err: err}
			}
			return load.Outcome{Status: http.StatusOK, Tokens: reply.Usage.PromptTokens + reply.Usage.GeneratedTokens}
		}
	}
}
