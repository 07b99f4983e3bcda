package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"deg/engine/records"
)

type command struct {
	Data    string   `help:"Folder of the public training sets, as SOURCE.jsonl.gz." type:"existingdir"`
	Out     string   `help:"Folder for first.jsonl.gz, second.jsonl.gz and last.jsonl.gz, to train on in turn, and spare.jsonl.gz, to calibrate on." default:"."`
	Seed    uint64   `help:"The same seed gives the same files." default:"1"`
	Records int      `help:"About how many records the first stage has. The second has an eighth more, and the last a seventh as many." default:"32000"`
	Average []string `help:"Write the mean of two tuned models to --out, and stop." placeholder:"DIR" sep:"none"`
	Credits bool     `help:"Print the sources' licences as a Markdown table, and stop."`
}

func main() {
	var c command
	parsed := kong.Parse(&c, kong.Name("recipe"), kong.Description("Make deg-mini's training files."))
	parsed.FatalIfErrorf(c.run(os.Stdout))
}

func (c *command) run(out io.Writer) error {
	switch {
	case c.Credits:
		printCredits(out)
		return nil
	case len(c.Average) == 2:
		return average(c.Average[0], c.Average[1], c.Out)
	case c.Average != nil:
		return errors.New("give --average twice: the earlier model, then the later")
	case c.Data == "":
		return errors.New("--data must name the folder of the public training sets")
	case c.Records < 1:
		return errors.New("--records must be at least 1")
	}
	m, err := newMixer(c.Data, c.Seed)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Out, 0o777); err != nil {
		return err
	}
	first, firstTallies := m.mix(firstStage, c.Records, nil)
	spare, spareTallies := m.spare(2 + c.Records/500)
	second, secondTallies := m.mix(secondStage, c.Records+c.Records/8, nil)
	last, lastTallies := m.mix(secondStage, c.Records/7, lastShares)
	return errors.Join(
		write(filepath.Join(c.Out, "first.jsonl.gz"), first), printTallies(out, "first", firstTallies),
		write(filepath.Join(c.Out, "second.jsonl.gz"), second), printTallies(out, "second", secondTallies),
		write(filepath.Join(c.Out, "last.jsonl.gz"), last), printTallies(out, "last", lastTallies),
		write(filepath.Join(c.Out, "spare.jsonl.gz"), spare), printTallies(out, "spare", spareTallies))
}

func write(path string, mixed []record) error {
	file, err := records.Create(path)
	if err != nil {
		return err
	}
	for i := 0; i < len(mixed) && err == nil; i++ {
		err = file.Write(mixed[i])
	}
	return errors.Join(err, file.Close())
}

func printTallies(out io.Writer, name string, tallies []tally) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, name+"\trecords\tunusable\tfields\t~context tokens\t~question tokens\t~option tokens\t")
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
