package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"deg/engine/model"
	"deg/engine/prompt"
	"deg/engine/readout"
	"deg/engine/scheduler"
	"deg/engine/tokenizer"
	"deg/kernels"
	"deg/weights"
)

// Source is a checkpoint that is ready for its devices to load. It is what an Engine and the trainer start from.
type Source struct {
	Location weights.Location
	// Tuned follows the configured models, with nil for the checkpoint itself.
	Tuned     []*weights.Tuned
	Program   *kernels.Program
	Devices   []kernels.Device
	Tokenizer *tokenizer.Tokenizer

	opened     []kernels.Device // which Config.Own is not
	checkpoint *weights.Checkpoint
	format     string
}

// OpenSource finds the configured models' one checkpoint, downloading it if need be.
func OpenSource(ctx context.Context, c Config) (_ *Source, err error) {
	s := &Source{}
	if s.opened, err = openDevices(c.Device, c.Threads); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.Devices = s.opened; c.Own != nil {
		s.Devices = []kernels.Device{c.Own}
	}
	if err := s.locate(ctx, c); err != nil {
		return nil, err
	}
	if s.checkpoint, err = weights.Open(s.Location.Dir); err != nil {
		return nil, err
	}
	if s.Tokenizer, err = tokenizer.Load(s.checkpoint.TokenizerPath()); err != nil {
		return nil, err
	}
	if s.Program, err = model.Build(s.checkpoint, s.Tokenizer.Size()); err == nil {
		err = s.pickFormat(c.Format)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Source) locate(ctx context.Context, c Config) error {
	first := cmp.Or(c.Model, weights.Latest)
	for i, name := range append([]string{first}, c.Also...) {
		tuned, err := weights.FindTuned(name)
		var location weights.Location
		switch {
		case err != nil:
		case tuned == nil:
			location, err = weights.Fetch(ctx, name, weights.FetchOptions{Revision: c.Revision, Progress: c.Progress})
		case c.Revision != "" && i == len(c.Also) && !slices.Contains(s.Tuned, nil):
			err = fmt.Errorf("%s is a tuned model, which names its own base; leave the revision out", name)
		case tuned.Base.Revision == s.Location.Commit:
			location = s.Location
		default:
			if location, err = weights.FetchBase(ctx, tuned.Base, c.Progress); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
		if err != nil {
			return err
		}
		if i > 0 && location.Commit != s.Location.Commit {
			return fmt.Errorf("models that are served together need one base: %s has %s and %s has %s", first, s.Location.ID(), name, location.ID())
		}
		if i == 0 || tuned == nil { // the checkpoint goes by the name that it was given
			s.Location = location
		}
		s.Tuned = append(s.Tuned, tuned)
	}
	return nil
}

// pickFormat keeps to the format that tuned models were made with, since their heads and temperatures fit no other.
func (s *Source) pickFormat(asked string) (err error) {
	own := prompt.Pick(s.Location.Name, s.Program.Recurrent())
	if s.format = asked; filepath.Ext(asked) == ".json" { // a manifest must name it from any folder
		s.format, err = filepath.Abs(asked)
	} else if slices.Contains(s.Tuned, nil) { // the checkpoint must answer as it does alone
		s.format = cmp.Or(asked, own)
	}
	for _, tuned := range s.Tuned {
		if tuned != nil && tuned.Format != "" {
			if s.format = cmp.Or(s.format, tuned.Format); s.format != tuned.Format {
				return fmt.Errorf("%s was tuned with the prompt format %s and cannot run with %s", tuned.Name, tuned.Format, s.format)
			}
		}
	}
	s.format = cmp.Or(s.format, own)
	return err
}

// Format is the name or file of the prompt format.
func (s *Source) Format() string { return s.format }

// Reader binds the prompt format, once the program is complete.
func (s *Source) Reader(limits Limits) (*readout.Reader, error) {
	format, err := prompt.Load(s.format)
	if err != nil {
		return nil, err
	}
	prompter, err := prompt.New(format, s.Tokenizer)
	if err != nil {
		return nil, err
	}
	return readout.NewReader(prompter, scheduler.CostOf(s.Program), s.checkpoint.Config.Positions, limits), nil
}

// tunings adds the tuned models' taps and adapters to the program.
func (s *Source) tunings() (tunings []*readout.Tuning, err error) {
	var adapters int32
	for _, tuned := range s.Tuned {
		tuning := &readout.Tuning{}
		if tuned != nil {
			if (tuned.General || len(tuned.Schemas) > 0) && s.Program.FeatureWidth() == 0 {
				model.AddTaps(s.Program)
			}
			if tuning, err = readout.LoadTuning(tuned, s.Program, s.Tokenizer.Size(), &adapters); err != nil {
				return nil, fmt.Errorf("%s: %w", tuned.Name, err)
			}
		}
		tunings = append(tunings, tuning)
	}
	return tunings, nil
}

// Close frees the checkpoint, its tokenizer and the devices.
func (s *Source) Close() {
	if s.checkpoint != nil {
		s.checkpoint.Close()
	}
	if s.Tokenizer != nil {
		s.Tokenizer.Close()
	}
	closeDevices(s.opened)
}
