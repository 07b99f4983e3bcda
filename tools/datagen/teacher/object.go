package teacher

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"deg/bench/target"
)

// Object is a JSON object that keeps its order, which a model reads and writes in.
type Object target.Members

// Pairs makes an Object of names and values in turn.
func Pairs(namesAndValues ...any) (o Object) {
	for pair := range slices.Chunk(namesAndValues, 2) {
		o = append(o, target.Member{Key: pair[0].(string), Value: pair[1]})
	}
	return o
}

// With gives the object with one more member, and leaves the original as it is.
func (o Object) With(name string, value any) Object {
	return append(o[:len(o):len(o)], target.Member{Key: name, Value: value})
}

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) { return target.Members(o).MarshalJSON() }

// JSON encodes a value that the program built itself, with <, > and & left readable.
func JSON(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}

// controlToken matches the start of a chat template's markers, such as <|im_start|>, </s> and [INST]. In JSON that can
// only lie within a string.
var controlToken = regexp.MustCompile(`<[^\s\d=<[]|\[/?g?[A-Z]`)

// quoted writes material for a prompt. As JSON no text can end its own string, and with the markers escaped no
// server's tokenizer can read a text as the end of a turn. A model that copies an escape gives the character back.
func quoted(material Object) string {
	return controlToken.ReplaceAllStringFunc(string(JSON(material)), func(marker string) string {
		if marker[0] == '<' {
			return `\u003c` + marker[1:]
		}
		return `\u005b` + marker[1:]
	})
}
