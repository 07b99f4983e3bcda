package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"deg/bench/target"
	"deg/engine/records"
	"deg/engine/score"
)

// Run is one system's graded replies, in the order of the records.
type Run struct {
	score.Sheet
	// Model is the name that the system gave itself.
	Model string
	// Unsupported has the sources with a schema that the system's API cannot express.
	Unsupported []string
}

// Fill sends every record to a system. One that is refused scores 0 and is not timed. Copied strings earn partial
// credit in the sources that overlap names. It is an error if every record is refused, since the cause is then hardly
// in the records.
func Fill(ctx context.Context, system target.System, all []records.Record, overlap []string, pace target.Pace) (*Run, error) {
	replies, failures := make([]target.Reply, len(all)), make([]error, len(all))
	err := pace.Each(ctx, "filling", len(all), func(ctx context.Context, i int) error {
		reply, err := system.Fill(ctx, all[i])
		if errors.Is(err, target.ErrRefused) || errors.Is(err, target.ErrUnsupported) {
			failures[i] = err
			return nil
		}
		for j := range reply.Entries {
			reply.Entries[j].Probabilities = nil // the bulk of a reply, and not graded
		}
		replies[i] = reply
		return err
	})
	if err != nil {
		return nil, err
	}
	run := &Run{Sheet: score.Sheet{Overlap: overlap}}
	for i, record := range all {
		if err := run.Add(record, replies[i].Value, replies[i].Entries); err != nil {
			return nil, err
		}
		if failures[i] == nil {
			run.Model, run.Graded[i].Milliseconds = replies[i].Model, target.Milliseconds(replies[i].Took)
			continue
		}
		run.Graded[i].Failure = failures[i].Error()
		if errors.Is(failures[i], target.ErrUnsupported) && !slices.Contains(run.Unsupported, record.Source) {
			run.Unsupported = append(run.Unsupported, record.Source)
		}
	}
	if first := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, target.ErrRefused) }); first >= 0 && !slices.Contains(failures, nil) {
		return nil, fmt.Errorf("no record was answered; %s was %w", target.Printable(all[first].ID), failures[first])
	}
	return run, nil
}
