package records

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
)

// Writer writes records to a file. It is not safe for concurrent use.
type Writer struct {
	encoder *json.Encoder
	buffer  *bufio.Writer
	layers  []io.Closer // outermost first
}

// Create starts a .jsonl file, or a compressed one if its name ends in .gz. It is whole only after Close.
func Create(path string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{buffer: bufio.NewWriter(file), layers: []io.Closer{file}}
	if compressed(path) {
		packer := gzip.NewWriter(file)
		w = &Writer{buffer: bufio.NewWriter(packer), layers: []io.Closer{packer, file}}
	}
	w.encoder = json.NewEncoder(w.buffer)
	w.encoder.SetEscapeHTML(false)
	return w, nil
}

// Write adds a record.
func (w *Writer) Write(record Record) error {
	return w.encoder.Encode(struct {
		Record
		Version int `json:"format_version"`
	}{record, Version})
}

// Close finishes the file.
func (w *Writer) Close() error {
	err := w.buffer.Flush()
	for _, layer := range w.layers {
		err = errors.Join(err, layer.Close())
	}
	return err
}
