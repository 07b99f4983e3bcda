package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bytedance/sonic"
)

// definition is a tokenizer.json. Its truncation, padding and post-processor are left out on purpose: they cut
// text or add tokens to it.
type definition struct {
	Added []struct {
		ID      int32  `json:"id"`
		Content string `json:"content"`
	} `json:"added_tokens"`
	Normalizer   sonic.NoCopyRawMessage `json:"normalizer"`
	PreTokenizer sonic.NoCopyRawMessage `json:"pre_tokenizer"`
	Model        sonic.NoCopyRawMessage `json:"model"`

	nfc, splitsAtSpaces bool
}

// step is a normaliser or a pre-tokenizer.
type step struct {
	Type           string `json:"type"`
	Normalizers    []step `json:"normalizers"`
	PreTokenizers  []step `json:"pretokenizers"`
	AddPrefixSpace bool   `json:"add_prefix_space"`
	UseRegex       bool   `json:"use_regex"`
	Behavior       string `json:"behavior"`
	Invert         bool   `json:"invert"`
	Pattern        struct {
		Regex string `json:"Regex"`
	} `json:"pattern"`
}

// spacePatterns are the patterns of Qwen3.5, Qwen3 and Llama 3. Like GPT-2's, none has a match in which a space
// follows a visible character, and none looks behind.
var spacePatterns = []string{
	`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
	`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
	`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
}

const onlyByteLevel = "deg reads byte-level BPE tokenizers only, so choose a model that has one"

func parseDefinition(data []byte) (*definition, error) {
	var d definition
	if err := sonic.Unmarshal(data, &d); err != nil || d.Model == nil {
		return nil, errors.New("the file is cut short or is not a tokenizer; download it again")
	}
	normalizers, err := parseSteps(d.Normalizer)
	if err != nil {
		return nil, err
	}
	for _, s := range normalizers {
		if s.Type != "NFC" {
			return nil, fmt.Errorf("the normalizer %s is not supported: %s", s.Type, onlyByteLevel)
		}
		d.nfc = true
	}

	splitters, err := parseSteps(d.PreTokenizer)
	if err != nil {
		return nil, err
	}
	byteLevel, splits, known := false, false, true
	for _, s := range splitters {
		switch {
		case s.Type == "ByteLevel" && !s.AddPrefixSpace:
			byteLevel, splits = true, splits || s.UseRegex
		case s.Type == "Split" && s.Behavior == "Isolated" && !s.Invert:
			splits, known = true, known && slices.Contains(spacePatterns, s.Pattern.Regex)
		case s.Type != "Digits":
			return nil, fmt.Errorf("the pre_tokenizer %s adds, drops or joins text: %s", s.Type, onlyByteLevel)
		}
	}
	if !byteLevel {
		return nil, fmt.Errorf("it has no ByteLevel pre_tokenizer: %s", onlyByteLevel)
	}
	d.splitsAtSpaces = splits && known
	return &d, nil
}

// parseSteps flattens a step that may be a sequence or null.
func parseSteps(data []byte) ([]step, error) {
	var root *step
	if data != nil {
		if err := sonic.Unmarshal(data, &root); err != nil {
			return nil, errors.New("its normalizer or pre_tokenizer is not valid; download it again")
		}
	}
	if root == nil {
		return nil, nil
	}
	if root.Type == "Sequence" {
		return slices.Concat(root.Normalizers, root.PreTokenizers), nil
	}
	return []step{*root}, nil
}

// The library takes C strings, which end at a NUL. So NUL travels escaped, and a normaliser restores it.
var escapeNUL = strings.NewReplacer("\x00", "\x01\x02", "\x01", "\x01\x03")

const restoreNUL = `{"type":"Sequence","normalizers":[
	{"type":"Replace","pattern":{"String":"\u0001\u0002"},"content":"\u0000"},
	{"type":"Replace","pattern":{"String":"\u0001\u0003"},"content":"\u0001"}]}`

// forLibrary is the definition without added tokens, so that none can match, and without NFC, whose offsets the
// library gets wrong: it leaves out the marks that it composes.
func (d *definition) forLibrary() []byte {
	return slices.Concat([]byte(`{"version":"1.0","added_tokens":[],"normalizer":`+restoreNUL+`,"pre_tokenizer":`),
		[]byte(d.PreTokenizer), []byte(`,"model":`), withJoinedMerges(d.Model), []byte("}"))
}

// withJoinedMerges writes merges that are pairs as "left right", which the library reads much faster. No byte-level
// token has a space.
func withJoinedMerges(model []byte) []byte {
	var members map[string]json.RawMessage
	var pairs [][2]string
	if sonic.Unmarshal(model, &members) != nil || sonic.Unmarshal(members["merges"], &pairs) != nil {
		return model
	}
	joined := make([]string, len(pairs))
	for i, pair := range pairs {
		if strings.HasPrefix(pair[0], "#version") { // the library would skip it as a heading
			return model
		}
		joined[i] = pair[0] + " " + pair[1]
	}
	members["merges"], _ = sonic.Marshal(joined) // strings always encode
	model, _ = sonic.Marshal(members)
	return model
}
