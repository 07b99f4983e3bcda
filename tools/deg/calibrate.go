package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"deg/bench/calibration"
	"deg/engine"
	"deg/engine/leak"
	"deg/weights"
)

type calibrateCommand struct {
	Files       []string `arg:"" help:"Labelled records, or tables of texts and labels with --schema."`
	Out         string   `short:"o" required:"" placeholder:"DIR" help:"The model folder to write."`
	ErrorBudget float64  `default:"0.05" help:"The share of automated answers that may be wrong."`
	Concurrency uint16   `default:"8" help:"Records under way at once."`
	JSON        bool     `name:"json" help:"Print the report as JSON."`
	labelledFlags
	engineFlags
}

func (*calibrateCommand) Help() string {
	return `Examples:

	deg calibrate --schema ticket.json --out calibrated tickets.csv
	deg calibrate --model tuned --error-budget 0.02 --out tuned held-out.jsonl`
}

func (c *calibrateCommand) Run(ctx context.Context) error {
	if !(c.ErrorBudget >= 1e-6 && c.ErrorBudget < 1) {
		return errors.New("--error-budget is a share above 0 and below 1, such as 0.05 for 5%")
	}
	all, err := c.loadFor(c.history(""), c.Files, false)
	if err != nil {
		return err
	}
	seen, err := calibration.Seen(c.Files, all)
	if err != nil {
		return err
	}
	tuned, err := weights.FindTuned(c.Model)
	if err != nil {
		return err
	}
	if err := errors.Join(calibration.CheckFolder(c.Out, tuned), c.noteMisuse(tuned, seen)); err != nil {
		return err
	}
	loaded, err := engine.Open(ctx, c.config())
	if err != nil {
		return err
	}
	defer loaded.Close()
	if tuned, err = c.modelToWrite(ctx, tuned, loaded.Info()); err != nil {
		return err
	}
	job := calibration.Job{Records: all, Options: c.options(), Budget: c.ErrorBudget, Pace: paceOf(int(c.Concurrency))}
	report, err := job.Run(ctx, loaded, &tuned.Manifest)
	if err != nil {
		return err
	}
	report.Folder, tuned.Data = c.Out, append(tuned.Data, seen...)
	if err := tuned.Write(c.Out); err != nil {
		return err
	}
	return printReport(report, c.JSON)
}

// modelToWrite gives a plain checkpoint a manifest. Temperatures hold only for the prompt format they were fitted in.
func (c *calibrateCommand) modelToWrite(ctx context.Context, tuned *weights.Tuned, info engine.Info) (_ *weights.Tuned, err error) {
	if tuned == nil {
		location, err := weights.Fetch(ctx, c.Model, weights.FetchOptions{Revision: c.Revision})
		if err != nil {
			return nil, err
		}
		tuned = &weights.Tuned{Manifest: weights.Manifest{Base: location.Base()}}
	}
	if tuned.Format = cmp.Or(c.Format, tuned.Format, info.Format); filepath.Ext(tuned.Format) == ".json" {
		tuned.Format, err = filepath.Abs(tuned.Format)
	}
	return tuned, err
}

// noteMisuse warns of files that would make this threshold, or a later evaluation, look better than it is.
func (c *calibrateCommand) noteMisuse(tuned *weights.Tuned, seen []weights.Seen) error {
	guard, err := leak.New()
	if err != nil {
		return err
	}
	for i, file := range seen {
		if file.SHA256 == "" {
			continue
		}
		if guard.CheckPath(c.Files[i]) != nil {
			fmt.Fprintf(os.Stderr, "deg: note: %s is evaluation data, so do not report this model's calibration error on it\n", c.Files[i])
		}
		if tuned != nil && (history{tuned.Manifest}).trainedOn(file) {
			fmt.Fprintf(os.Stderr, "deg: note: the model was trained on %s, so the threshold will not hold on new data\n", c.Files[i])
		}
	}
	return nil
}
