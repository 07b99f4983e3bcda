package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/alecthomas/kong"
	"github.com/klauspost/compress/gzip"
)

type command struct {
	Data    string         `help:"Folder of the public training sets, as SOURCE.jsonl.gz." type:"existingdir"`
	Out     string         `help:"The .jsonl.gz file to write." default:"mix.jsonl.gz"`
	Spare   string         `help:"Also write this .jsonl.gz file, of public decisions that the mix did not draw, to calibrate on."`
	Seed    uint64         `help:"The same seed gives the same file." default:"1"`
	Records int            `help:"About how many records to write." default:"40000"`
	Add     map[string]int `help:"More records of a source." placeholder:"SOURCE=N"`
	Credits bool           `help:"Print the sources' licences as a Markdown table, and stop."`
}

func main() {
	var c command
	parsed := kong.Parse(&c, kong.Name("recipe"), kong.Description("Make deg-mini's training file."))
	parsed.FatalIfErrorf(c.run(os.Stdout))
}

func (c *command) run(out io.Writer) error {
	switch {
	case c.Credits:
		printCredits(out)
		return nil
	case c.Data == "":
		return errors.New("--data must name the folder of the public training sets")
	case c.Records < 1:
		return errors.New("--records must be at least 1")
	}
	mixed, tallies, err := mix(c.Data, c.Seed, c.Records, c.Add)
	if err != nil {
		return err
	}
	if err := write(c.Out, mixed); err != nil {
		return err
	}
	if c.Spare != "" {
		others, _, err := mix(c.Data, c.Seed+1, c.Records, nil)
		if err == nil {
			err = write(c.Spare, spare(mixed, others))
		}
		if err != nil {
			return err
		}
	}
	return printTallies(out, tallies)
}

func write(path string, mixed []record) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	lines := json.NewEncoder(packed)
	lines.SetEscapeHTML(false)
	for i := 0; i < len(mixed) && err == nil; i++ {
		err = lines.Encode(mixed[i])
	}
	return errors.Join(err, packed.Close(), file.Close())
}

func printTallies(out io.Writer, tallies []tally) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "source\trecords\tunusable\tfields\t~context tokens\t~question tokens\t~option tokens\t")
	all := tally{source: "all"}
	row := func(t tally) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t\n", t.source, t.records, t.unusable, t.fields, t.context, t.questions, t.options)
	}
	for _, t := range tallies {
		row(t)
		all = tally{all.source, all.records + t.records, all.unusable + t.unusable, all.fields + t.fields,
			all.context + t.context, all.questions + t.questions, all.options + t.options}
	}
	row(all)
	return table.Flush()
}
