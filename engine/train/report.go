package train

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"deg/engine"
	"deg/engine/score"
	"deg/schema"
)

// Report compares the model that a run started from with the one that it wrote, on the held-out records.
type Report struct {
	HeldOut       int
	Before, After score.Summary
	Speed         Speed
}

// finish fits temperatures, writes the model and measures it.
func (r *run) finish(ctx context.Context, c Config, report *Report) error {
	if len(r.data.heldOut) == 0 {
		return r.tuned.Write(c.Out)
	}
	if err := r.tuned.Write(r.saved.draft()); err != nil {
		return err
	}
	fmt.Fprintf(c.Progress, "Filling the %d held-out records, before and after.\n", len(r.data.heldOut))
	after := c.Engine
	after.Model, after.Revision = r.saved.draft(), ""
	var err error
	if report.Before, _, err = r.measure(ctx, c, c.Engine); err != nil {
		return err
	}
	if report.After, _, err = r.measure(ctx, c, after); err != nil {
		return err
	}
	return r.tuned.Write(c.Out)
}

// measure fills the held-out records as a user's requests would be. One that is refused has no reply, and scores 0.
func (r *run) measure(ctx context.Context, c Config, model engine.Config) (score.Summary, []*engine.Reply, error) {
	e, err := engine.Open(ctx, model)
	if err != nil {
		return score.Summary{}, nil, err
	}
	defer e.Close()
	replies := make([]*engine.Reply, len(r.data.heldOut))
	var filling errgroup.Group
	filling.SetLimit(16)
	for i, example := range r.data.heldOut {
		filling.Go(func() error {
			reply, err := e.Fill(ctx, engine.Request{Text: schema.NewText(example.Context), Plan: example.plan, Options: c.Options})
			if _, refused := errors.AsType[*schema.Error](err); refused {
				return nil
			}
			replies[i] = reply
			return err
		})
	}
	var sheet score.Sheet
	err = filling.Wait()
	for i := 0; i < len(replies) && err == nil; i++ {
		reply := replies[i]
		if reply == nil {
			reply = &engine.Reply{}
		}
		err = sheet.Add(r.data.heldOut[i].Record, reply.Value, reply.Entries)
	}
	return sheet.Summary(), replies, err
}
