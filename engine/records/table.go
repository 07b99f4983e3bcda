package records

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"deg/schema"
)

func loadTable(path string, table Table) ([]Record, error) {
	plan, err := schema.Compile(table.Schema)
	if err != nil {
		return nil, fmt.Errorf("the schema: %w", err)
	}
	if plan.Root.Mode != schema.Object {
		return nil, errors.New("the schema of a table must be an object, whose properties name the columns of labels")
	}
	var fields []string
	for _, f := range plan.Root.Fields {
		fields, table.labels = append(fields, f.Key), append(table.labels, Fold(f.Key))
	}
	l := newLabeller(plan.Root, table.Options)
	source, _, _ := strings.Cut(filepath.Base(path), ".")
	var records []Record
	var columns []string
	// Rows with an ambiguous cell wait, by their record's index, for what the rest of the column shows.
	var waiting []Row
	rows := 0
	for row, err := range Rows(path, table) {
		if err != nil {
			return nil, err
		}
		rows, columns = rows+1, row.Columns
		record := Record{ID: row.ID.Text, Source: source, Schema: table.Schema, Place: row.Place}
		if err := l.label(&record, row); errors.Is(err, errAmbiguous) {
			waiting = append(waiting, row)
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	l.settled = true
	for _, row := range waiting {
		if err := l.label(&records[row.Number-1], row); err != nil {
			return nil, err
		}
	}
	records = slices.DeleteFunc(records, func(r Record) bool { return r.Expect == nil })
	missing := slices.DeleteFunc(slices.Clone(fields), func(key string) bool { return l.seen[plan.Root.Fields[slices.Index(fields, key)]] })
	switch {
	case rows == 0:
		return nil, fmt.Errorf("%s: the file has no rows", path)
	case len(missing) == len(fields):
		return nil, fmt.Errorf("%s: no column holds a field of the schema; the fields are %s, and the columns are %s", path, list(fields), list(columns))
	case len(records) == 0:
		return nil, fmt.Errorf("%s: no row has a label", path)
	}
	table.note(len(missing) > 0, "%s has no column for %s; the columns are %s", path, list(missing), list(columns))
	table.note(len(records) < rows, "%s: left out %d of %d rows, which have no label", path, rows-len(records), rows)
	return records, nil
}

func (t Table) note(applies bool, format string, args ...any) {
	if applies && t.Notes != nil {
		_, _ = io.WriteString(t.Notes, "deg: note: "+fmt.Sprintf(format, args...)+"\n")
	}
}

// label sets the record's Context and, if the row has a label, its Expect.
func (l *labeller) label(record *Record, row Row) error {
	expect, err := l.expect(row)
	if err == nil && expect != "" {
		var text *schema.Text
		if text, err = row.Text.Context(); err == nil {
			record.Context, record.Expect = text.String(), []byte(expect)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", row.Place, err)
	}
	return nil
}

func (l *labeller) expect(row Row) (string, error) {
	failed := false
	if row.fromBatch {
		if err := checkBatchVersion(row); err != nil {
			return "", err
		}
		failed = row.failed()
	}
	if row.Err != nil {
		if failed && row.Text.blank() {
			return "", nil
		}
		return "", row.Err
	}
	// deg batch writes a decimal point, and a spreadsheet that has a decimal comma saves with semicolons.
	l.decimalPoint = row.fromBatch && row.separator == ','
	labels := group{names: row.Columns, cells: row.Cells}
	if row.separator == 0 {
		// In JSON Lines the labels may stand together, as deg batch and the record format have them.
		for _, name := range []string{"value", "expect"} {
			cell, _ := row.Cell(name)
			isField := slices.ContainsFunc(l.root.Fields, func(f *schema.Field) bool { return Fold(f.Key) == name })
			if cell.holds("{") && (row.fromBatch || !isField) {
				names, cells, err := members(cell.Text)
				if err != nil {
					return "", err
				}
				labels = group{names: names, cells: cells, whole: row.fromBatch}
				break
			} else if row.fromBatch {
				return "", nil
			}
		}
	}
	expect, given, err := l.object(l.root, labels)
	if failed && !given {
		return "", err // its empty cells say nothing of the text
	}
	return expect, err
}
