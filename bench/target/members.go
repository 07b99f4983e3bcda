package target

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// Members is a JSON object that keeps the order of its keys, which a model may see and a file's owner expects.
type Members []Member

// Member is one key with its value. A value that was read is a json.RawMessage.
type Member struct {
	Key   string
	Value any
}

// Set gives the object with a key's value replaced, or added at the end.
func (m Members) Set(key string, value any) Members {
	if i := slices.IndexFunc(m, func(member Member) bool { return member.Key == key }); i >= 0 {
		m[i].Value = value
		return m
	}
	return append(m, Member{key, value})
}

// MarshalJSON leaves <, > and & as they are.
func (m Members) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i, member := range m {
		if i > 0 {
			out.WriteByte(',')
		}
		keyErr := encoder.Encode(member.Key)
		out.WriteByte(':')
		if err := errors.Join(keyErr, encoder.Encode(member.Value)); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	// The encoder ends each value with a line break, and writes no other.
	return bytes.ReplaceAll(out.Bytes(), []byte("\n"), nil), nil
}

// UnmarshalJSON keeps the last value of a repeated key.
func (m *Members) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, err := decoder.Token(); err != nil || first != json.Delim('{') {
		return errors.New("expected a JSON object")
	}
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err := errors.Join(err, decoder.Decode(&value)); err != nil {
			return err
		}
		*m = m.Set(key.(string), value)
	}
	return nil
}
