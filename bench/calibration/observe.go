package calibration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"deg/bench/target"
	"deg/engine"
	"deg/engine/calibrate"
	"deg/engine/records"
	"deg/engine/score"
	"deg/schema"
	"deg/weights"
)

// Filler is what calibration needs of an *engine.Engine.
type Filler interface {
	Fill(context.Context, engine.Request) (*engine.Reply, error)
}

// observation is a record with the model's reply.
type observation struct {
	score.Graded
	plan    string
	entries []schema.Entry
}

func observe(ctx context.Context, model Filler, all []records.Record, options schema.Options, pace target.Pace) ([]*observation, error) {
	plans := map[string]*schema.Plan{}
	for _, r := range all {
		if plans[string(r.Schema)] == nil {
			plan, err := schema.Compile(r.Schema)
			if err != nil {
				return nil, fmt.Errorf("%s: the schema: %w", r.Place, err)
			}
			plans[string(r.Schema)] = plan
		}
	}
	observations := make([]*observation, len(all))
	return observations, pace.Each(ctx, "filling", len(all), func(ctx context.Context, i int) error {
		plan := plans[string(all[i].Schema)]
		reply, err := model.Fill(ctx, engine.Request{Text: schema.NewText(all[i].Context), Plan: plan, Options: options})
		refusal, refused := errors.AsType[*schema.Error](err)
		if err != nil && !refused {
			return err
		}
		if reply == nil {
			reply = &engine.Reply{}
		}
		var sheet score.Sheet
		if err := sheet.Add(all[i], reply.Value, reply.Entries); err != nil {
			return err
		}
		if observations[i] = (&observation{Graded: sheet.Graded[0], plan: plan.Hash, entries: reply.Entries}); refused {
			observations[i].Failure = refusal.Error()
		}
		return nil
	})
}

// tested is the least of an entry's probabilities that min_confidence tests, once calibrated, or 1 if it tests none.
func tested(entry schema.Entry, correction weights.Temperatures) float64 {
	if entry.Field.Mode == schema.Extract {
		return entry.Confidence
	}
	least := 1.0
	for i, d := range calibrate.Of(entry, score.Field{}) {
		if entry.Field.Mode != schema.Labels || slices.Contains(entry.Picked, i) {
			least = min(least, d.Forecast(correction).Confidence)
		}
	}
	return least
}
