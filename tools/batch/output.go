package batch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"deg/engine/records"
)

// output takes rows in order. The rows in a file are the only record of progress, so no kill can put them out of
// step with one.
type output struct {
	to    io.Writer
	form  form
	model string
	// done counts the rows that earlier runs wrote.
	done      int
	resumable bool
	close     func() error
}

func (o *output) write(row records.Row, result Result) error {
	line, err := o.form.encode(row, result, o.model)
	if err == nil {
		_, err = o.to.Write(line)
	}
	return err
}

// identity is all that must be the same for a run to go on from another. It is kept beside the output.
type identity struct {
	Version int    `json:"deg_batch"`
	Input   string `json:"input"`
	Schema  string `json:"schema"`
	Model   string `json:"model"`
	Format  string `json:"prompt_format"`
	Options string `json:"options"`
	Shard   [2]int `json:"shard_rows"`
	CSV     bool   `json:"csv"`
	Details bool   `json:"details"`
}

func (j Job) identity(found survey, model string) identity {
	options, _ := json.Marshal(j.Options) // they have been checked
	return identity{
		Version: records.BatchVersion, Input: found.digest, Schema: j.Plan.Hash, Model: model, Format: j.Format, Options: string(options),
		Shard: [2]int{j.Shard.row(0), j.Shard.row(1)}, CSV: j.writesCSV(), Details: j.Details,
	}
}

func (now identity) continues(then identity) error {
	switch {
	case then.Version > now.Version:
		return fmt.Errorf("it has format version %d, and this deg reads up to %d", then.Version, now.Version)
	case now.Input == "" || then.Input == "":
		return errors.New("an input from a pipe cannot be compared")
	case now.Input != then.Input:
		return errors.New("the input has changed")
	case now.Schema != then.Schema:
		return errors.New("the schema has changed")
	case now.Model != then.Model:
		return fmt.Errorf("the model has changed from %q to %q", then.Model, now.Model)
	case now.Shard != then.Shard:
		return errors.New("it holds another shard")
	case now != then:
		return errors.New("the request options, --format, --csv or --details have changed")
	}
	return nil
}

func identityPath(out string) string {
	return filepath.Join(filepath.Dir(out), "."+filepath.Base(out)+".job")
}

// checkOut refuses an output that would be read as input, or whose name promises another format.
func (j Job) checkOut() error {
	if j.Out == "" {
		return nil
	}
	if slices.Contains([]string{".gz", ".tsv", ".xlsx", ".parquet"}, strings.ToLower(filepath.Ext(j.Out))) {
		return fmt.Errorf("%s: the output is plain JSON Lines or CSV, so name it .jsonl or .csv", j.Out)
	}
	input, err := os.Stat(j.Input)
	if err != nil {
		return err
	}
	folder, err := filepath.Abs(filepath.Dir(j.Out))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return fmt.Errorf("the folder of %s: %w", j.Out, err)
	}
	for path := filepath.Join(folder, filepath.Base(j.Out)); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, input) {
			return fmt.Errorf("the output %s is the input or lies within it; write it elsewhere", j.Out)
		}
	}
	return nil
}

func (j Job) openOutput(form form, now identity) (*output, error) {
	o := &output{to: j.Stdout, form: form, model: now.Model, close: func() error { return nil }}
	var size int64
	if info, err := os.Stat(j.Out); err == nil && !info.Mode().IsRegular() { // a pipe or a device
		file, err := os.OpenFile(j.Out, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		o.to, o.close = file, file.Close
	} else if j.Out != "" {
		file, err := os.OpenFile(j.Out, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o666)
		if err != nil {
			return nil, err
		}
		lock := flock.New(j.Out)
		o.to, o.resumable = file, now.Input != ""
		o.close = func() error { return errors.Join(file.Sync(), file.Close(), lock.Close()) }
		if free, err := lock.TryLock(); err == nil && !free {
			return nil, errors.Join(fmt.Errorf("another deg batch is writing %s", j.Out), o.close())
		} else if err != nil {
			return nil, errors.Join(err, o.close())
		}
		if o.done, size, err = j.resume(file, form, now); err != nil {
			return nil, errors.Join(err, o.close())
		}
	}
	if size == 0 {
		if _, err := o.to.Write(form.header); err != nil {
			return nil, errors.Join(err, o.close())
		}
	}
	return o, nil
}

// resume cuts the file back to its whole rows, and gives their count and its size.
func (j Job) resume(file *os.File, form form, now identity) (rows int, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	if j.Overwrite || info.Size() == 0 {
		// Emptied first, the file never has old rows beside a new identity.
		if err := errors.Join(file.Truncate(0), file.Sync()); err != nil {
			return 0, 0, err
		}
		text, _ := json.Marshal(now) // plain fields always encode
		return 0, 0, os.WriteFile(identityPath(j.Out), text, 0o666)
	}
	var then identity
	if text, readErr := os.ReadFile(identityPath(j.Out)); readErr != nil || json.Unmarshal(text, &then) != nil {
		err = fmt.Errorf("it exists, and no %s says what it was filled from", identityPath(j.Out))
	} else if err = now.continues(then); err == nil {
		rows, size, err = wholeRows(bufio.NewReader(file), form, j.Shard)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("cannot resume %s: %w; name another --out, or give --overwrite to start again", j.Out, err)
	}
	return rows, size, file.Truncate(size)
}

// wholeRows checks that the file has the header and then the shard's rows in turn, of which the last may be cut short.
func wholeRows(in *bufio.Reader, form form, shard Shard) (rows int, size int64, err error) {
	for {
		want := []byte(form.lead + strconv.Itoa(shard.row(rows)) + ",")
		isHeader := size == 0 && form.header != nil
		if isHeader {
			want = form.header
		}
		var line []byte
		for quotes := 0; err == nil && (line == nil || form.quoted && quotes%2 == 1); {
			var part []byte
			part, err = in.ReadBytes('\n')
			line, quotes = append(line, part...), quotes+bytes.Count(part, []byte(`"`))
		}
		// After a power cut, a file may end in zeros.
		line = bytes.TrimRight(line, "\x00")
		if !bytes.HasPrefix(line, want) && !bytes.HasPrefix(want, line) {
			return 0, 0, fmt.Errorf("it has been edited: row %d is not in its place", shard.row(rows))
		}
		if errors.Is(err, io.EOF) {
			return rows, size, nil
		} else if err != nil {
			return 0, 0, err
		}
		if size += int64(len(line)); !isHeader {
			rows++
		}
	}
}
