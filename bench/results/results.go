package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2"
)

// File holds finished measurements, so that a long run can be continued.
type File struct {
	path     string
	Machine  string
	Finished map[string]json.RawMessage
}

// Open reads a file if it exists. With an empty path nothing is kept.
func Open(path, machine string) (*File, error) {
	r := &File{path: path, Machine: machine, Finished: map[string]json.RawMessage{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err := errors.Join(err, json.Unmarshal(data, r)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.Machine != machine {
		return nil, fmt.Errorf("%s was measured on %s; name another file", path, r.Machine)
	}
	return r, nil
}

// Measured gives the result saved under a key, which names every setting that it depends on, or measures it.
func Measured[T any](r *File, key string, measure func() (T, error)) (result T, err error) {
	if saved, found := r.Finished[key]; found {
		fmt.Fprintln(os.Stderr, "saved earlier:", key)
		err = json.Unmarshal(saved, &result)
		return result, err
	}
	if result, err = measure(); err != nil || r.path == "" {
		return result, err
	}
	if r.Finished[key], err = json.Marshal(result); err != nil {
		return result, err
	}
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return result, err
	}
	return result, renameio.WriteFile(r.path, data, 0o666)
}

// PrintHeader begins a Markdown table.
func PrintHeader(caption string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|%s\n", caption, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

// Verdict says whether a target was met.
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
