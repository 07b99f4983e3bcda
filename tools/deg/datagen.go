package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"deg/engine/records"
	"deg/schema"
	"deg/tools/datagen"
	"deg/tools/datagen/teacher"
)

type datagenCommand struct {
	Pipeline string             `arg:"" optional:"" help:"decide, extract or generate. With --audit alone, the folder to check."`
	Teacher  []teacher.Endpoint `sep:"none" placeholder:"url=URL,model=NAME" help:"An OpenAI-compatible server. It may repeat. Further settings: concurrency, key_env, rpm, retries, timeout, max_tokens, thinking=off."`
	Voter    []teacher.Endpoint `sep:"none" placeholder:"url=URL,model=NAME" help:"A SystemOne server that must agree too. It may repeat."`
	Attempts int                `placeholder:"N" help:"How many records to try for. With a corpus, the default is one for each text."`
	Seed     uint64             `default:"1" help:"Settles the assignments, the order of texts and the teachers' seeds."`
	Out      string             `short:"o" placeholder:"DIR" help:"The folder to write, or to go on with."`
	Schema   string             `short:"s" placeholder:"FILE" help:"For extract: label the corpus against this JSON Schema."`
	Eval     []string           `sep:"none" placeholder:"FILE" help:"Your own evaluation data, which no record may contain. It may repeat."`
	Audit    bool               `help:"Check the finished folder against every evaluation set."`

	Corpus        string `group:"Corpus" placeholder:"PATH" help:"A folder of texts, or JSON Lines or a table with text and optional license and url."`
	Column        string `group:"Corpus" placeholder:"NAME" help:"The column of texts. The default is the one with a name such as text or context."`
	Encoding      string `group:"Corpus" placeholder:"NAME" help:"The encoding of files with no byte order mark, such as windows-1252. The default is UTF-8."`
	DateOrder     string `group:"Corpus" placeholder:"ORDER" help:"DMY, MDY or YMD, for dates that a text does not settle."`
	DecimalMark   string `group:"Corpus" placeholder:"MARK" help:"A point or a comma, likewise for numbers."`
	DefaultOffset string `group:"Corpus" placeholder:"OFFSET" help:"Z or such as +02:00, for times written without an offset."`
}

func (*datagenCommand) Help() string {
	return `The same command goes on where a run stopped. Examples:

	deg datagen decide --teacher url=http://127.0.0.1:8080,model=big --attempts 1000 --out cases
	deg datagen extract --teacher url=http://127.0.0.1:8080,model=big --corpus tickets/ --schema examples/ticket.json --out labelled
	deg datagen --audit labelled`
}

func (c *datagenCommand) Run(ctx context.Context) (err error) {
	config := datagen.Config{
		Pipeline: c.Pipeline, Teachers: c.Teacher, Voters: c.Voter, Attempts: c.Attempts, Seed: c.Seed, Out: c.Out, Corpus: c.Corpus,
		Evaluation: c.Eval, Progress: os.Stderr, Table: records.Table{Column: c.Column, Encoding: c.Encoding, Options: schema.Options{
			DateOrder: strings.ToUpper(c.DateOrder), DecimalMark: c.DecimalMark, DefaultOffset: c.DefaultOffset,
		}},
	}
	if !c.Audit || len(c.Teacher) > 0 {
		if c.Schema != "" {
			if _, config.OwnSchema, err = (schemaFlag{c.Schema}).compileWithSource(); err != nil {
				return err
			}
		}
		manifest, err := datagen.Run(ctx, config)
		if manifest != nil {
			fmt.Print(manifest.Summary())
		}
		if err != nil || !c.Audit {
			return err
		}
	}
	folder := cmp.Or(c.Out, c.Pipeline)
	if folder == "" {
		return errors.New("name the folder, as in deg datagen --audit DIR")
	}
	checked, faults, err := datagen.Audit(folder, config.Table, c.Eval)
	if err != nil {
		return err
	}
	for _, fault := range faults {
		fmt.Println(fault)
	}
	if len(faults) > 0 {
		return fmt.Errorf("the audit found %d faults in %d records", len(faults), checked)
	}
	_, err = fmt.Printf("audited %d records: none contains an evaluation item, and no text is in two splits\n", checked)
	return err
}
