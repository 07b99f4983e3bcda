package decisionfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"deg/bench/target"
)

// Version is the newest format that this package reads. A header without "version" has version 1.
const Version = 1

// File is a header and its cases.
type File struct {
	Path string
	header
	cases []*labelled
}

type header struct {
	Version         int
	Decision        string
	Question        *Question
	PartlyRefreshed bool `json:"partly_refreshed"`

	// members is the line as it was written, with any keys of the owner's.
	members target.Members
}

type labelled struct {
	State, Expect, Jev json.RawMessage
	Ms                 *float64

	line    int
	members target.Members
	// right has the right answers, with nil for abstaining.
	right []any
}

// Is reports whether a text begins with a decision file's header, and not with a record or a row.
func Is(text []byte) bool {
	var first map[string]json.RawMessage
	if json.NewDecoder(bytes.NewReader(text)).Decode(&first) != nil {
		return false
	}
	return first["context"] == nil && first["expect"] == nil && bytes.HasPrefix(first["question"], []byte("{"))
}

// Parse reads a file's text, which is UTF-8 with LF line ends.
func Parse(path string, text []byte) (*File, error) {
	f := &File{Path: path}
	for i, line := range bytes.Split(text, []byte("\n")) {
		var err error
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case !utf8.Valid(line):
			err = errors.New("the line is not valid UTF-8")
		case f.Question == nil:
			err = f.readHeader(line)
		default:
			err = f.readCase(i+1, line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(f.cases) == 0 {
		return nil, fmt.Errorf("%s has no cases", path)
	}
	return f, nil
}

func (f *File) readHeader(line []byte) error {
	// A newer format may give the known keys other types, so its version is the better message.
	var only struct{ Version int }
	if json.Unmarshal(line, &only) == nil && only.Version > Version {
		return fmt.Errorf("the file has format version %d, and this deg reads up to %d; update deg", only.Version, Version)
	}
	if err := json.Unmarshal(line, &f.header); err != nil {
		return fmt.Errorf("the first line must be the header, {decision, question, note}: %w", err)
	}
	if f.Question == nil {
		return errors.New(`the header has no "question"`)
	}
	return errors.Join(f.Question.check(), json.Unmarshal(line, &f.members))
}

func (f *File) readCase(number int, line []byte) error {
	c := &labelled{line: number}
	if err := json.Unmarshal(line, c); err != nil {
		return fmt.Errorf("each line must be one case, {state, expect, jev, ms}: %w", err)
	}
	if c.State == nil || string(c.State) == "null" || c.Expect == nil {
		return errors.New(`a case needs "state" and "expect", which is null where only abstaining is right`)
	}
	var expect any
	if err := errors.Join(json.Unmarshal(c.Expect, &expect), json.Unmarshal(line, &c.members)); err != nil {
		return err
	}
	if c.right, _ = expect.([]any); c.right == nil {
		c.right = []any{expect}
	}
	_, values := f.Question.outcomes()
	if len(c.right) == 0 || slices.ContainsFunc(c.right, func(answer any) bool { return answer != nil && !slices.Contains(values, answer) }) {
		listed, _ := json.Marshal(values) // strings, booleans and levels always encode
		return fmt.Errorf(`"expect" is %.100s, and must be null, or one or more of %.300s`, c.Expect, listed)
	}
	f.cases = append(f.cases, c)
	return nil
}

// Save replaces the file in one step, so that a crash leaves the old one or the new.
func (f *File) Save() error {
	header := slices.DeleteFunc(slices.Clone(f.members), func(m target.Member) bool { return m.Key == "partly_refreshed" })
	if f.PartlyRefreshed {
		header = header.Set("partly_refreshed", true)
	}
	lines := []target.Members{header}
	for _, c := range f.cases {
		lines = append(lines, c.members)
	}
	var text []byte
	for _, members := range lines {
		line, err := members.MarshalJSON()
		if err != nil {
			return err
		}
		text = append(append(text, line...), '\n')
	}
	path, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o666)
}
