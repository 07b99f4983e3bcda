package batch

import (
	"context"
	"errors"

	"deg/engine"
	"deg/engine/records"
	"deg/schema"
)

type local struct {
	engine  *engine.Engine
	plan    *schema.Plan
	options schema.Options
}

// Local fills in this process.
func (j Job) Local(e *engine.Engine) Filler { return local{e, j.Plan, j.Options} }

func (l local) Model() string { return l.engine.Info().Model }

// Concurrency fills several passes even with the shortest texts, so that one is ready while answers are being read.
func (l local) Concurrency() int {
	info := l.engine.Info()
	return max(64, info.PassTokens/4) * len(info.Devices)
}

func (l local) Fill(ctx context.Context, cell records.Cell) (result Result, err error) {
	text, err := cell.Context()
	if err == nil {
		var reply *engine.Reply
		if reply, err = l.engine.Fill(ctx, engine.Request{Text: text, Plan: l.plan, Options: l.options}); reply != nil {
			result = Result{Value: reply.Value, Meta: reply.Meta, Usage: Usage{reply.Usage.PromptTokens, reply.Usage.GeneratedTokens}}
		}
	}
	if fault, ok := errors.AsType[*schema.Error](err); ok {
		result.Error, err = fault, nil
	}
	return result, err
}
