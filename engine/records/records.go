package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Version is the newest record format that this package reads. A line without "format_version" has version 1.
const Version = 1

// ModelLabelled is the LabelledBy of a record whose labels a model gave.
const ModelLabelled = "model"

// Record is one labelled text.
type Record struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	Context string `json:"context"`
	// Schema is a JSON Schema, with its keys in the order they were written. Records may share its bytes.
	Schema json.RawMessage `json:"schema"`
	// Expect maps each field to its gold value, to {"any_of": [...]} if several are right, or to
	// {"references": [...]} for a generated field. A field that is left out has no label, and null says that a
	// nullable or optional field is absent.
	Expect json.RawMessage `json:"expect"`
	// Soft, unless empty, maps top-level fields to {option's value as text: probability}. A boolean's options are
	// "true" and "false".
	Soft json.RawMessage `json:"soft,omitempty"`

	License    string `json:"license,omitempty"`
	URL        string `json:"url,omitempty"`
	LabelledBy string `json:"labelled_by,omitempty"`

	// Place is the file and line that the record came from, for messages.
	Place string `json:"-"`
}

// Read gives the records of a .jsonl or .jsonl.gz file.
func Read(path string) ([]Record, error) { return Load(path, Table{}) }

// Load reads the record format if the table has no Schema, and otherwise a table of texts and labels, leaving out
// the rows that have no label. An error names the file, the line and any column at fault.
func Load(path string, table Table) ([]Record, error) {
	if len(table.Schema) > 0 {
		return loadTable(path, table)
	}
	in, err := openLines(path, table.Encoding)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if in.delimited() {
		return nil, fmt.Errorf("%s is a table and not JSON Lines of records; a table needs a --schema", path)
	}
	var records []Record
	schemas := map[string]json.RawMessage{}
	for line, found := in.peek(0); found; line, found = in.peek(0) {
		place := in.place()
		in.skip(1)
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		record, err := parse([]byte(line))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", place, err), in.err())
		}
		if schemas[string(record.Schema)] == nil {
			schemas[string(record.Schema)] = record.Schema
		}
		record.Schema, record.Place = schemas[string(record.Schema)], place
		records = append(records, record)
	}
	if err := in.err(); err != nil {
		return nil, err
	}
	return records, nil
}

func parse(line []byte) (Record, error) {
	if !utf8.Valid(line) {
		return Record{}, errEncoding
	}
	var fields struct {
		Record
		Context *string `json:"context"`
		Version int     `json:"format_version"`
		Batch   int     `json:"deg_batch"`
	}
	// A newer format may give the known members other types, so its version is the better message.
	err := json.Unmarshal(line, &fields)
	if string(fields.Soft) == "null" {
		fields.Soft = nil
	}
	switch {
	case fields.Version > Version:
		return Record{}, fmt.Errorf("the record has format version %d, and this deg reads up to %d; update deg", fields.Version, Version)
	case fields.Batch > 0:
		return Record{}, errors.New("this is the output of deg batch; give the --schema that it was filled with")
	case err != nil:
		return Record{}, fmt.Errorf("each line must be one record as a JSON object: %w", err)
	case fields.Context == nil:
		return Record{}, errors.New(`the record has no "context" string; a table of texts and labels needs a --schema`)
	case !bytes.HasPrefix(fields.Schema, []byte("{")):
		return Record{}, errors.New(`the record has no "schema" object; a table of texts and labels needs a --schema`)
	case !bytes.HasPrefix(fields.Expect, []byte("{")):
		return Record{}, errors.New(`the record has no "expect" object`)
	}
	fields.Record.Context = *fields.Context
	return fields.Record, checkSoft(fields.Soft)
}

func checkSoft(raw json.RawMessage) error {
	if raw == nil {
		return nil
	}
	var soft map[string]map[string]float64
	if json.Unmarshal(raw, &soft) != nil {
		return errors.New(`"soft" must map each field to an object of probabilities by option`)
	}
	for field, probabilities := range soft {
		for option, p := range probabilities {
			if p < 0 || p > 1 {
				return fmt.Errorf(`"soft" gives %v to option %q of field %q, which is no probability`, p, option, field)
			}
		}
	}
	return nil
}
