package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"deg/engine"
	"deg/schema"
	"deg/server/dialect"
)

const fillRoute, systemOneRoute = "/v1/fill", "/v1/systemone"

// Local is an engine in this process. Requests and replies pass through the server's own dialects.
type Local struct {
	engine     *engine.Engine
	translator *dialect.Translator
}

// InProcess serves an engine, which the caller closes.
func InProcess(e *engine.Engine) *Local {
	const planBytes = 64 << 20
	models, _ := dialect.NewModels(e.Info().Models[:1], nil, false) // one model clashes with none
	return &Local{e, &dialect.Translator{
		Limits: dialect.Limits{GeneratedTokens: e.Info().Limits.GeneratedTokens}, Plans: dialect.NewPlans(planBytes), Models: models,
	}}
}

// Post answers /v1/fill and /v1/systemone.
func (l *Local) Post(ctx context.Context, route string, body []byte) ([]byte, time.Duration, error) {
	start := time.Now()
	d := map[string]*dialect.Dialect{fillRoute: dialect.Fill, systemOneRoute: dialect.SystemOne}[route]
	if d == nil {
		return nil, 0, fmt.Errorf("a model in process does not answer %s", route)
	}
	answer, fault, err := l.answer(ctx, d, body)
	if err != nil {
		return nil, 0, err
	}
	if fault != nil {
		return nil, 0, fmt.Errorf("%w: %s", ErrRefused, fault.Message)
	}
	reply, err := dialect.Encode(answer)
	return reply, time.Since(start), err
}

func (l *Local) answer(ctx context.Context, d *dialect.Dialect, body []byte) (any, *dialect.Fault, error) {
	call, fault := l.translator.Read(d, body)
	if fault != nil {
		return nil, fault, nil
	}
	reply, err := l.engine.Fill(ctx, engine.Request{Text: call.Texts[0], Plan: call.Plan, Options: call.Options})
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		return nil, nil, fmt.Errorf("%w: %w", ErrRefused, refusal)
	} else if err != nil {
		return nil, nil, err
	}
	answer, fault := call.Answer([]dialect.Result{{Reply: reply}})
	return answer, fault, nil
}
