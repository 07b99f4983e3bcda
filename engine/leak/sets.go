package leak

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"deg/engine/records"
)

// Fingerprints gives the content of fingerprints.bin for the paths' contexts.
func Fingerprints(paths ...string) ([]byte, error) {
	fingerprints, _, err := readSets(records.Table{}, paths)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(fingerprints, func(a, b fingerprint) int {
		return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Anchor, b.Anchor))
	})
	return binary.Append(nil, binary.LittleEndian, slices.Compact(fingerprints))
}

// readSets fails on any row that it cannot read, which would otherwise go unguarded.
func readSets(table records.Table, paths []string) (fingerprints []fingerprint, files []string, err error) {
	for _, path := range paths {
		sources, err := dataFiles(path)
		if err != nil {
			return nil, nil, fmt.Errorf("evaluation set: %w", err)
		}
		if files = append(files, sources...); sources == nil {
			sources = []string{path} // a folder of text files
		}
		before := len(fingerprints)
		for _, source := range sources {
			for spellings, err := range contexts(source, table) {
				if err != nil {
					return nil, nil, fmt.Errorf("evaluation set: %w", err)
				}
				for _, spelling := range spellings {
					if f := normalise(spelling).fingerprint(); f.Length > 0 {
						fingerprints = append(fingerprints, f)
					}
				}
			}
		}
		if len(fingerprints) == before {
			return nil, nil, fmt.Errorf("evaluation set: %s has no texts", path)
		}
	}
	return fingerprints, files, nil
}

// dataFiles lists a file itself, or a folder's tables and JSON Lines files.
func dataFiles(path string) (files []string, err error) {
	for file, err := range records.Files(path) {
		if err != nil {
			return nil, err
		}
		if file == path || slices.Contains([]string{".jsonl", ".ndjson", ".csv", ".tsv"}, records.Extension(file)) {
			files = append(files, file)
		}
	}
	return files, nil
}

// contexts gives each context of a file in the ways that it may be spelled, the model's way first.
func contexts(path string, table records.Table) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for row, err := range records.Rows(path, table) {
			var spellings []string
			if err == nil {
				if spellings, err = spell(row); err != nil {
					err = fmt.Errorf("%s: %w", row.Place, err)
				}
			}
			if (err != nil || spellings != nil) && !yield(spellings, err) {
				return
			}
		}
	}
}

func spell(row records.Row) ([]string, error) {
	has := func(column string) bool { return slices.Contains(row.Columns, column) }
	context := row.Text
	switch {
	case has("context") && has("expect"): // a record
		context, _ = row.Cell("context")
	case has("state") && (has("expect") || has("expected") || row.Err != nil): // a JevBench item or a decision's case
		context, _ = row.Cell("state")
	case errors.Is(row.Err, records.ErrEmptyText), row.Err != nil && has("decision") && has("question"): // the latter is a header
		return nil, nil
	case row.Err != nil:
		return nil, row.Err
	}
	if !context.JSON {
		return []string{context.Text}, nil
	}
	rendered, err := context.Context()
	if err != nil {
		return nil, err
	}
	// Escapes such as \n have letters, so JSON is also guarded as it was written and with none.
	var unescaped strings.Builder
	decoder := jsontext.NewDecoder(strings.NewReader(context.Text))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		unescaped.WriteString(token.String() + " ")
	}
	return []string{rendered.String(), context.Text, unescaped.String()}, nil
}
