package train

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"deg/engine"
	"deg/engine/calibrate"
	"deg/engine/heads"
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
	fmt.Fprintf(c.Progress, "Filling the %d held-out records, to fit temperatures and to compare.\n", len(r.data.heldOut))
	draft := c.Engine
	draft.Model, draft.Revision = r.saved.draft(), ""
	measureDraft := func() (decisions []calibrate.Decision, err error) {
		if err = r.tuned.Write(draft.Model); err == nil {
			report.After, decisions, err = r.measure(ctx, c, draft)
		}
		return decisions, err
	}
	decisions, err := measureDraft()
	if p := r.parts[0]; err == nil && len(decisions) > 0 && p.name != heads.WriterPart {
		if p.specialty != nil {
			p.specialty.Temperatures = calibrate.Fit(decisions)
		} else {
			r.tuned.GeneralTemperatures = calibrate.Fit(decisions)
		}
		_, err = measureDraft()
	}
	if err == nil {
		report.Before, _, err = r.measure(ctx, c, c.Engine)
	}
	if err != nil {
		return err
	}
	return r.tuned.Write(c.Out)
}

// measure fills the held-out records as a user's requests would be. One that is refused has no reply, and scores 0.
func (r *run) measure(ctx context.Context, c Config, model engine.Config) (_ score.Summary, decisions []calibrate.Decision, err error) {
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
		if err = sheet.Add(r.data.heldOut[i].Record, reply.Value, reply.Entries); err == nil {
			decisions = append(decisions, calibrate.Labelled(reply.Entries, sheet.Graded[i].Fields)...)
		}
	}
	return sheet.Summary(), decisions, err
}
