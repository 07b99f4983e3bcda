package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"deg/engine"
	"deg/engine/records"
	"deg/tools/batch"
)

type batchCommand struct {
	Input string `arg:"" name:"file" help:"A CSV, TSV or JSON Lines file, a folder of text files, or - for standard input."`
	optionalSchemaFlag
	Column   string      `short:"c" placeholder:"NAME" help:"The column of texts. The default is the one with a name such as text or context."`
	IDColumn string      `name:"id-column" placeholder:"NAME" help:"The column of ids. The default is id, or else the row's number."`
	Encoding string      `placeholder:"NAME" help:"The encoding of a file with no byte order mark, such as windows-1252. The default is UTF-8."`
	Shard    batch.Shard `placeholder:"I/N" help:"Fill only every Nth row, from row I on."`

	Out         string `short:"o" group:"Output" placeholder:"FILE" help:"Write here, or go on where an earlier run stopped. The default is standard output."`
	Overwrite   bool   `group:"Output" help:"Start again, in place of resuming."`
	CSV         bool   `name:"csv" group:"Output" help:"Write CSV, as an --out that ends in .csv does. The default is JSON Lines."`
	Details     bool   `short:"d" group:"Output" help:"Add each row's meta and usage to JSON Lines."`
	Quiet       bool   `short:"q" group:"Output" help:"Show no progress, and a summary only if rows failed."`
	Concurrency uint16 `placeholder:"N" help:"How many short rows to fill at once. The default follows the device, and is 64 for a server."`

	URL      string        `name:"url" group:"Server" help:"Fill on this deg server, in place of loading the model."`
	APIKey   string        `name:"api-key" group:"Server" placeholder:"KEY" help:"Its key. Prefer the variable, since other users can see flags."`
	Patience time.Duration `group:"Server" default:"2m" help:"How long to keep trying if it goes down."`

	engineFlags
	Options optionFlags `embed:"" group:"Request options"`
}

func (*batchCommand) Help() string {
	return `Examples:

	deg batch --schema ticket.json --column body tickets.csv --out filled.csv
	deg batch --schema invoice.json --url http://127.0.0.1:8790 invoices/
	deg batch --schema ticket.json --shard 2/8 tickets.jsonl --out part2.jsonl`
}

func (c *batchCommand) Run(ctx context.Context) (err error) {
	job := batch.Job{
		Input: c.Input, Table: records.Table{Column: c.Column, IDColumn: c.IDColumn, Encoding: c.Encoding}, Shard: c.Shard, Format: c.Format,
		Out: c.Out, Stdout: os.Stdout, Overwrite: c.Overwrite, CSV: c.CSV, Details: c.Details, Concurrency: int(c.Concurrency),
	}
	if c.Input == standardInput {
		if job.Input = os.Stdin.Name(); c.Schema == standardInput {
			return errors.New("the schema and the rows cannot both come from standard input")
		}
	}
	if c.Out == standardInput {
		job.Out = ""
	}
	if err := c.checkWithURL(c.URL); err != nil {
		return err
	}
	// Rows that go to a terminal are their own progress, and a bar would run into them.
	if !c.Quiet && (job.Out != "" || !term.IsTerminal(int(os.Stdout.Fd()))) {
		job.Progress = os.Stderr
	}
	var source []byte
	if job.Plan, source, err = c.compileFor(c.history(c.URL)); err != nil {
		return err
	}
	if job.Options, err = c.Options.parse(); err != nil {
		return err
	}
	if err := job.Plan.CheckOptions(job.Options); err != nil {
		return err
	}
	var loaded *engine.Engine
	summary, err := job.Run(ctx, func() (_ batch.Filler, err error) {
		if c.URL != "" {
			return job.Remote(ctx, batch.Server{URL: c.URL, Key: c.APIKey, Model: c.Model, Patience: c.Patience}, source)
		}
		loaded, err = engine.Open(ctx, c.config())
		return job.Local(loaded), err
	})
	if loaded != nil {
		loaded.Close()
	}
	if err == nil && (!c.Quiet || summary.Failed > 0) {
		fmt.Fprintln(os.Stderr, "deg:", withFlags.Replace(summary.String()))
	}
	if errors.Is(err, records.ErrNoTextColumn) && records.Extension(c.Input) == ".txt" {
		return fmt.Errorf("%w. If the file is one text and no table, give its folder, or use deg fill --file", err)
	}
	return err
}
