package records

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Record is one labelled text.
type Record struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	Context string `json:"context"`
	// Schema is a JSON Schema, with its keys in the order they were written.
	Schema json.RawMessage `json:"schema"`
	// Expect maps each field to its gold value, to {"any_of": [...]} if several are right, or to
	// {"references": [...]} for a generated field.
	Expect json.RawMessage `json:"expect"`
}

// Read gives the records of a .jsonl or .jsonl.gz file.
func Read(path string) ([]Record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var in io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if in, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	lines := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	var records []Record
	for number := 1; ; number++ {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, fmt.Errorf("%s:%d: %w", path, number, readErr)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			record, err := parse(line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, number, err)
			}
			records = append(records, record)
		}
		if readErr != nil {
			return records, nil
		}
	}
}

func parse(line []byte) (Record, error) {
	if !utf8.Valid(line) {
		return Record{}, errors.New("the line is not valid UTF-8")
	}
	var fields struct {
		Record
		Context *string `json:"context"`
	}
	if err := json.Unmarshal(line, &fields); err != nil {
		return Record{}, fmt.Errorf("each line must be one record as a JSON object: %w", err)
	}
	switch {
	case fields.Context == nil:
		return Record{}, errors.New(`the record has no "context" string`)
	case !bytes.HasPrefix(fields.Schema, []byte("{")):
		return Record{}, errors.New(`the record has no "schema" object`)
	case !bytes.HasPrefix(fields.Expect, []byte("{")):
		return Record{}, errors.New(`the record has no "expect" object`)
	}
	fields.Record.Context = *fields.Context
	return fields.Record, nil
}
