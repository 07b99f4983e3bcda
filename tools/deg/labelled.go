package main

import (
	"os"
	"slices"
	"strings"

	"deg/bench/evaluate"
	"deg/engine/records"
	"deg/schema"
)

// labelledFlags say how to read labelled files.
type labelledFlags struct {
	Limit       uint32 `placeholder:"N" help:"Take only the first N records of each source."`
	Schema      string `group:"Tables" short:"s" placeholder:"FILE" help:"The files are CSV, TSV or JSON Lines tables, with a column for each field of this JSON Schema."`
	Column      string `group:"Tables" short:"c" placeholder:"NAME" help:"The column of texts. The default has a name such as text or context."`
	Encoding    string `group:"Tables" placeholder:"NAME" help:"That of a file with no byte order mark, such as windows-1252. The default is UTF-8."`
	DateOrder   string `placeholder:"ORDER" help:"How to read a date such as 01/02/2024, in texts and labels: DMY, MDY or YMD."`
	DecimalMark string `placeholder:"MARK" help:"How to read a number such as 1.234, in texts and labels: . or ,"`
}

func (f labelledFlags) options() schema.Options {
	return schema.Options{DateOrder: strings.ToUpper(f.DateOrder), DecimalMark: f.DecimalMark}
}

func (f labelledFlags) table() (table records.Table, err error) {
	table = records.Table{Column: f.Column, Encoding: f.Encoding, Options: f.options(), Notes: os.Stderr}
	if err = table.Options.Check(); err == nil && f.Schema != "" {
		_, table.Schema, err = (schemaFlag{f.Schema}).compileWithSource()
	}
	return table, err
}

// loadFor reads CSV and TSV files by the model's own schema unless another is given.
func (f labelledFlags) loadFor(model history, paths []string, tasks bool) ([]records.Record, error) {
	mayBeRecords := func(path string) bool { return records.Extension(path) != ".csv" && records.Extension(path) != ".tsv" }
	if f.Schema == "" && !slices.ContainsFunc(paths, mayBeRecords) {
		f.Schema = model.onlySchema()
	}
	all, err := f.load(paths, tasks)
	if err == nil && f.Schema != "" && len(all) > 0 {
		var plan *schema.Plan
		if plan, err = schema.Compile(all[0].Schema); err == nil {
			model.noteOtherSchema(plan)
		}
	}
	return all, err
}

func (f labelledFlags) load(paths []string, tasks bool) (all []records.Record, err error) {
	table, err := f.table()
	if err != nil {
		return nil, err
	}
	return evaluate.Selection{Table: table, Limit: int(f.Limit), Tasks: tasks}.Load(paths...)
}
