package weights

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

// maxHeader is the format's own limit.
const maxHeader = 100_000_000

// valueBytes has the size of each type that deg reads. Files may hold others, in tensors that it never asks for.
var valueBytes = map[string]int64{"BF16": 2, "F16": 2, "F32": 4}

// parseHeader lists the tensors of a safetensors file of the given size. Every one of them lies within the file.
func parseHeader(file io.ReaderAt, size int64) (map[string]*Tensor, error) {
	var prefix [8]byte
	if size < int64(len(prefix)) {
		return nil, cutShort(size, int64(len(prefix)))
	}
	if _, err := file.ReadAt(prefix[:], 0); err != nil {
		return nil, err
	}
	if string(prefix[:]) == "version " {
		return nil, errors.New("this is a Git LFS pointer, not the weights; run `git lfs pull` in its folder")
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length < 2 || length > maxHeader {
		return nil, damaged("its header claims %d bytes", length)
	}
	start := int64(len(prefix)) + int64(length)
	if start > size {
		return nil, cutShort(size, start)
	}
	text := make([]byte, length)
	if _, err := file.ReadAt(text, int64(len(prefix))); err != nil {
		return nil, err
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, damaged("%w", err)
	}
	delete(entries, "__metadata__")

	tensors, end := make(map[string]*Tensor, len(entries)), start
	for name, entry := range entries {
		t, err := parseEntry(entry)
		if err != nil {
			return nil, damaged("tensor %q: %w", name, err)
		}
		t.name, t.file, t.offset = name, file, start+t.offset
		tensors[name], end = t, max(end, t.offset+t.bytes)
	}
	if end > size {
		return nil, cutShort(size, end)
	}
	return tensors, nil
}

func parseEntry(text []byte) (*Tensor, error) {
	const limit = 1 << 60 // far beyond any file, and safe to add
	var entry struct {
		Type    string  `json:"dtype"`
		Dims    []int   `json:"shape"`
		Offsets []int64 `json:"data_offsets"`
	}
	if err := json.Unmarshal(text, &entry); err != nil {
		return nil, err
	}
	if o := entry.Offsets; len(o) != 2 || o[0] < 0 || o[1] < o[0] || o[1] > limit {
		return nil, fmt.Errorf("bad data_offsets %v", o)
	}
	t := &Tensor{Dims: entry.Dims, dtype: entry.Type, offset: entry.Offsets[0], bytes: entry.Offsets[1] - entry.Offsets[0]}
	count := uint64(1)
	for _, dim := range t.Dims {
		var overflow uint64
		if overflow, count = bits.Mul64(count, uint64(dim)); dim < 0 || overflow != 0 || count > limit {
			return nil, fmt.Errorf("bad shape %v", t.Dims)
		}
	}
	if width, known := valueBytes[t.dtype]; known && int64(count)*width != t.bytes {
		return nil, fmt.Errorf("shape %v of %s does not take %d bytes", t.Dims, t.dtype, t.bytes)
	}
	return t, nil
}

const downloadAgain = "delete it and download it again (`deg pull` does that for a hub model)"

func cutShort(size, want int64) error {
	return fmt.Errorf("the file is cut short, at %d of at least %d bytes; %s", size, want, downloadAgain)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("not a valid safetensors file (%w); %s", fmt.Errorf(format, args...), downloadAgain)
}
