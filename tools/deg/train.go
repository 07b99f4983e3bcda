package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"deg/bench/calibration"
	"deg/bench/evaluate"
	"deg/engine/leak"
	"deg/engine/records"
	"deg/engine/score"
	"deg/engine/train"
	"deg/tools/progress"
)

type trainCommand struct {
	Data       []string `required:"" sep:"none" placeholder:"FILE" help:"Labelled records, or a table with --schema. More files may follow."`
	More       []string `arg:"" optional:"" name:"file" help:"More data."`
	Out        string   `required:"" short:"o" placeholder:"DIR" help:"The folder to write the model to. An unfinished run there goes on."`
	Overwrite  bool     `help:"Replace a model or another run in that folder."`
	Validation []string `sep:"none" placeholder:"FILE" help:"Hold these records out, in place of a part of the data."`
	Eval       []string `sep:"none" placeholder:"FILE" help:"An evaluation set of your own, to keep out of the data."`

	General      bool    `group:"Training" help:"Train for any schema even if the data has only one."`
	Epochs       uint16  `group:"Training" placeholder:"N" help:"The most passes over the data. The default follows its size."`
	Batch        uint16  `group:"Training" placeholder:"N" help:"Records in one step. The default is 12, or down to 6 for a short run."`
	LearningRate float64 `group:"Training" default:"${learning_rate}" help:"The largest step size."`
	Seed         uint64  `group:"Training" help:"Another seed gives another split, order and start."`

	labelledFlags
	modelFlags
	Format string `placeholder:"NAME" help:"The prompt format: smollm2, qwen3.5 or onejev. The default follows the model."`
}

func (*trainCommand) Help() string {
	return `Examples:

	deg train --model deg-mini --schema ticket.json --data tickets.csv --out triage
	deg train --model Qwen/Qwen3.5-0.8B --device cuda --data a.jsonl b.jsonl.gz --out general`
}

func (c *trainCommand) Run(ctx context.Context) (err error) {
	if !(c.LearningRate > 0 && c.LearningRate <= 1) {
		return errors.New("--learning-rate must be above 0 and at most 1")
	}
	config := train.Config{
		Engine: c.config(), Options: c.options(), Out: c.Out, Overwrite: c.Overwrite, General: c.General, Epochs: int(c.Epochs),
		Batch: int(c.Batch), LearningRate: c.LearningRate, Seed: c.Seed, Progress: os.Stderr, Redraw: progress.Interval(os.Stderr),
	}
	config.Engine.Format = c.Format
	table, err := c.table()
	if err != nil {
		return err
	}
	guard, err := leak.NewWithTable(table, c.Eval...)
	if err != nil {
		return err
	}
	selection := evaluate.Selection{Table: table, Limit: int(c.Limit)}
	if config.HeldOut, err = loadGuarded(c.Validation, selection, guard); err != nil {
		return err
	}
	paths := slices.Concat(c.Data, c.More)
	if config.Records, err = loadGuarded(paths, selection, guard); err != nil {
		return err
	}
	if config.Seen, err = calibration.Seen(paths, config.Records); err != nil {
		return err
	}
	for i := range config.Seen {
		config.Seen[i].Use = "train"
	}
	report, err := train.Run(ctx, config)
	if errors.Is(err, context.Canceled) {
		return errors.New("stopped; repeat the command to go on")
	} else if err != nil {
		return err
	}
	if report.HeldOut == 0 {
		fmt.Println("There were too few records to hold any out, so the model is neither measured nor calibrated.")
	} else {
		comparison(report).WithoutEmptyColumns().WriteText(os.Stdout)
	}
	fmt.Printf("Wrote %s. Use it with --model.\n", c.Out)
	return nil
}

// loadGuarded refuses evaluation sets, and drops the records that contain one of their texts.
func loadGuarded(paths []string, selection evaluate.Selection, guard *leak.Guard) (all []records.Record, err error) {
	for _, path := range paths {
		if err := guard.CheckPath(path); err != nil {
			return nil, err
		}
		loaded, err := selection.Load(path)
		if err != nil {
			return nil, err
		}
		count := len(loaded)
		if loaded = slices.DeleteFunc(loaded, func(r records.Record) bool { return guard.Leaks(r.Context) }); len(loaded) < count {
			fmt.Fprintf(os.Stderr, "%s: records dropped for containing an evaluation text: %d of %d\n", path, count-len(loaded), count)
		}
		all = append(all, loaded...)
	}
	return all, nil
}

func comparison(report *train.Report) evaluate.Table {
	table := evaluate.Table{{"Held out", "Records", "Score before", "Score after", "Calibration error before", "Calibration error after"}}
	add := func(name string, before, after score.Figures) {
		if after.Score == nil {
			name, before.Score, after.Score = name+" (ROUGE-L)", before.RougeL, after.RougeL
		}
		table = append(table, []string{
			name, fmt.Sprint(after.Records), before.Score.String(), after.Score.String(), before.Calibration.Error.Text(3), after.Calibration.Error.Text(3),
		})
	}
	for i, after := range report.After.Sources {
		if before := report.Before.Sources[i]; len(report.After.Sources) > 1 {
			add(after.Name, before.Figures, after.Figures)
		} else if len(after.Fields) > 1 && len(after.Fields) <= 30 {
			for k, field := range after.Fields {
				add(field.Pointer, before.Fields[k].Figures, field.Figures)
			}
		}
	}
	add("all", report.Before.Pooled, report.After.Pooled)
	return table
}
