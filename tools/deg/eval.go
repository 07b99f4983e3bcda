package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"deg/bench/calibration"
	"deg/bench/evaluate"
	"deg/bench/target"
)

type evalCommand struct {
	Files []string `arg:"" help:"Labelled records, tables of texts and labels with --schema, or decision files."`
	labelledFlags
	scoringFlags
	subjectFlags
	HTML     string        `name:"html" placeholder:"FILE" help:"Also write a page with a reliability plot and the worst mistakes."`
	Mistakes uint32        `default:"25" help:"How many mistakes the page and the JSON list."`
	Decision decisionFlags `embed:"" group:"Decision files"`
}

type scoringFlags struct {
	Overlap []string `default:"squad2" help:"The sources whose copied strings earn partial credit, by token overlap."`
	Tasks   bool     `help:"Score each task as a source, where ids are SOURCE-TASK-ITEM."`
}

func (*evalCommand) Help() string {
	return `Examples:

	deg eval --limit 50 banking77.jsonl squad2.jsonl
	deg eval --schema ticket.json --html report.html tickets.csv
	deg eval --floor 0.8 urgent.jsonl`
}

func (c *evalCommand) Run(ctx context.Context) error {
	switch decisions, err := c.decisionFiles(); {
	case err != nil:
		return notJudged{err}
	case decisions != nil:
		return c.judge(ctx, decisions)
	case c.Decision != decisionFlags{}:
		return fmt.Errorf("--floor, --live, --record and --max-clear-wrong are for decision files, and %s does not start with the header of one", c.Files[0])
	}
	model := c.history(c.URL)
	all, err := c.loadFor(model, c.Files, c.Tasks)
	if err != nil {
		return err
	}
	if err := errors.Join(c.checkPage(), c.noteTrainingData(model)); err != nil {
		return err
	}
	server, free, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer free()
	run, err := evaluate.Fill(ctx, target.Deg(server, c.served(), c.options()), all, c.Overlap, c.pace())
	if err != nil {
		return err
	}
	report := run.Report(c.pace().Concurrency, int(c.Mistakes))
	if err := printReport(report, c.JSON); err != nil || c.HTML == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(c.HTML, page.Bytes(), 0o666)
}

func (c *evalCommand) noteTrainingData(model history) error {
	if model.Data == nil {
		return nil
	}
	files, err := calibration.Seen(c.Files, nil)
	for i, file := range files {
		if model.trainedOn(file) {
			fmt.Fprintf(os.Stderr, "deg: note: the model was trained on %s, so new texts will score lower\n", c.Files[i])
		}
	}
	return err
}

// checkPage finds a wrong --html before the run, and keeps `--html a.jsonl b.jsonl` from writing over labels.
func (c *evalCommand) checkPage() error {
	if c.HTML == "" {
		return nil
	}
	if extension := filepath.Ext(c.HTML); extension != ".html" && extension != ".htm" {
		if info, err := os.Stat(c.HTML); err == nil && info.Size() > 0 {
			return errors.New("--html takes the page to write, and would replace " + c.HTML + "; give a name that ends in .html")
		}
	}
	if _, err := os.Stat(filepath.Dir(c.HTML)); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
