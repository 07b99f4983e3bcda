package weights

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/x448/float16"
)

// Array is a tensor held in memory.
type Array struct {
	Dims   []int
	Values []float32
}

// EncodeArrays gives a safetensors file whose values are "F16" or "F32".
func EncodeArrays(arrays map[string]Array, dtype string) []byte {
	entries := map[string]any{}
	var body []byte
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		start := len(body)
		if values := arrays[name].Values; dtype == "F16" {
			for _, value := range values {
				body = binary.LittleEndian.AppendUint16(body, float16.Fromfloat32(value).Bits())
			}
		} else {
			body = append(body, reinterpret[byte](values)...)
		}
		entries[name] = map[string]any{"dtype": dtype, "shape": arrays[name].Dims, "data_offsets": []int{start, len(body)}}
	}
	header, _ := json.Marshal(entries) // strings and integers
	header = append(header, bytes.Repeat([]byte(" "), -len(header)&7)...)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, body)
}

// DecodeArrays reads a whole safetensors file, whose values must be finite.
func DecodeArrays(data []byte) (map[string]Array, error) {
	tensors, err := parseHeader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	arrays := make(map[string]Array, len(tensors))
	for name, t := range tensors {
		if _, known := valueBytes[t.dtype]; !known {
			return nil, fmt.Errorf("tensor %s is %s, not BF16, F16 or F32", name, t.dtype)
		}
		values, err := t.Values()
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(values, func(v float32) bool { return !(-math.MaxFloat32 <= v && v <= math.MaxFloat32) }) {
			return nil, fmt.Errorf("tensor %s has values that are not finite numbers", name)
		}
		arrays[name] = Array{t.Dims, values}
	}
	return arrays, nil
}
