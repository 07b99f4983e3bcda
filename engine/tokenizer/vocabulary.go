package tokenizer

import (
	"errors"
	"fmt"

	"github.com/bytedance/sonic"
)

// vocabulary holds every token's bytes in one block.
type vocabulary struct {
	bytes []byte
	// starts has where each token begins in bytes, and then where the last one ends.
	starts  []int32
	control map[string]int32
	// spelled marks the bytes that have a token. The others, such as a few control codes in SmolLM2's vocabulary,
	// cannot be shown to the model, which was trained without them.
	spelled [256]bool
}

// maxSize keeps a damaged file from asking for absurd amounts of memory.
const maxSize = 1 << 24

func newVocabulary(d *definition) (*vocabulary, error) {
	var model struct {
		Type    string           `json:"type"`
		Dropout float64          `json:"dropout"`
		Prefix  string           `json:"continuing_subword_prefix"`
		Suffix  string           `json:"end_of_word_suffix"`
		IDs     map[string]int32 `json:"vocab"`
	}
	err := sonic.Unmarshal(d.Model, &model)
	if err != nil || model.Type != "BPE" || model.Dropout != 0 || model.Prefix+model.Suffix != "" || len(model.IDs) == 0 {
		return nil, errors.New("its model is not plain BPE: " + onlyByteLevel)
	}
	v := &vocabulary{control: make(map[string]int32, len(d.Added))}
	for _, added := range d.Added {
		v.control[added.Content] = added.ID
	}
	size := 0
	for _, ids := range []map[string]int32{model.IDs, v.control} {
		for text, id := range ids {
			if id < 0 || id >= maxSize {
				return nil, fmt.Errorf("token %q has the id %d; download the file again", text, id)
			}
			size = max(size, int(id)+1)
		}
	}
	texts := make([]string, size)
	for text, id := range model.IDs {
		texts[id] = text
	}
	for _, id := range v.control {
		texts[id] = ""
	}

	v.starts = make([]int32, 1, size+1)
	for id, text := range texts {
		for _, letter := range text {
			if int(letter) >= len(byteOf) || byteOf[letter] < 0 {
				return nil, fmt.Errorf("token %q is not spelled in bytes: %s", text, onlyByteLevel)
			}
			v.bytes = append(v.bytes, byte(byteOf[letter]))
		}
		v.starts = append(v.starts, int32(len(v.bytes)))
		if token := v.Bytes(int32(id)); len(token) == 1 {
			v.spelled[token[0]] = true
		}
	}
	return v, nil
}

// byteOf reads GPT-2's alphabet, in which a printable Latin-1 byte is its own letter and the others follow from
// U+0100 on. It is -1 for other letters.
var byteOf = func() []int16 {
	table := make([]int16, 256)
	for b := range int16(256) {
		table[b] = b
		if b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			table[b] = -1
			table = append(table, b)
		}
	}
	return table
}()

// Size is the number of ids in use, those of added tokens included.
func (v *vocabulary) Size() int { return len(v.starts) - 1 }

// Control gives the id of an added token, such as "<|im_end|>".
func (v *vocabulary) Control(name string) (int32, bool) {
	id, found := v.control[name]
	return id, found
}

// Bytes gives a token's raw bytes, which may be part of a character and must not be changed. It is nil for an
// added token or an unused id.
func (v *vocabulary) Bytes(id int32) []byte {
	if id < 0 || int(id) >= v.Size() || v.starts[id] == v.starts[id+1] {
		return nil
	}
	return v.bytes[v.starts[id]:v.starts[id+1]:v.starts[id+1]]
}
