package decisionfile

import (
	"context"
	"errors"
	"fmt"
	"math"

	"deg/bench/target"
)

// Refreshed says how asking a server went.
type Refreshed struct {
	Model string `json:"model"`
	// Failed counts the cases that got no usable answer, and FirstFailure says why for one.
	Failed       int    `json:"failed"`
	FirstFailure string `json:"first_failure,omitempty"`
}

// Refresh asks a server about every case. One whose call fails keeps its recorded answer if keep is set, and otherwise
// has none. The error is for a run that was stopped, or in which every call failed; the answers so far then stand.
func (f *File) Refresh(ctx context.Context, server target.Server, model string, keep bool, pace target.Pace) (*Refreshed, error) {
	questions := target.Members{{Key: "q", Value: f.Question.systemOne()}}
	replies, failures := make([]*target.Answers, len(f.cases)), make([]error, len(f.cases))
	stopped := pace.Each(ctx, "asking", len(f.cases), func(ctx context.Context, i int) error {
		reply, err := target.Ask(ctx, server, model, f.cases[i].State, questions)
		if err == nil && f.Question.probabilities(reply.Answers["q"]) == nil {
			err = fmt.Errorf("%w: the answer is missing or malformed", target.ErrRefused)
		}
		if failures[i] = err; err == nil {
			replies[i] = &reply
		} else if !errors.Is(err, target.ErrRefused) {
			return err
		}
		return nil
	})
	var result Refreshed
	for i, c := range f.cases {
		if reply := replies[i]; reply != nil {
			result.Model, c.Jev, c.Ms = reply.Model, reply.Answers["q"], new(math.Round(target.Milliseconds(reply.Took)))
			c.members = c.members.Set("jev", c.Jev).Set("ms", c.Ms)
			continue
		}
		if result.Failed++; result.FirstFailure == "" && failures[i] != nil {
			result.FirstFailure = fmt.Sprintf("line %d: %v", c.line, failures[i])
		}
		if !keep {
			c.Jev, c.Ms = nil, nil
		}
	}
	if f.PartlyRefreshed = keep && result.Failed > 0; stopped == nil && result.Failed == len(f.cases) {
		stopped = errors.New("every call failed; " + result.FirstFailure)
	}
	return &result, stopped
}
