package synthetic

import (
	"strings"

	"deg/weights"
)

// words become tokens as far as the vocabulary has room, earlier ones first. Their beginnings do too.
const words = `the of and to in is a was for that on with as it at by this from or an be are not you I we my no yes true false
null user assistant system Answer Question text value answer question order Order refund Refund charged twice today
billing technical sales urgent department reply name date total number string option options level state which what
The What Which Is Does please thanks account payment invoice customer help have has had will would can could there
their about after before when where who how one two three time day week month year new card bank price item address
café naïve 日本語 😀 says said need want like get make take know see find give tell ask work call first last next other`

const qwen35Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// tokenizer is a byte-level BPE with the architecture's own normaliser, splitting and control tokens.
func (m Model) tokenizer() object {
	byteLevel := func(useRegex bool) object {
		return object{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": useRegex}
	}
	controls := []string{"<|endoftext|>", "<|im_start|>", "<|im_end|>"}
	splitters := []object{{"type": "Digits", "individual_digits": true}, byteLevel(true)}
	var normalizer object
	if m.Architecture == weights.Qwen35 {
		controls, normalizer = append(controls, "<think>", "</think>"), object{"type": "NFC"}
		splitters = []object{
			{"type": "Split", "pattern": object{"Regex": qwen35Pattern}, "behavior": "Isolated", "invert": false}, byteLevel(false),
		}
	}
	ids, merges := vocabulary(m.Tokens - len(controls))
	var added []object
	for i, control := range controls {
		added = append(added, object{
			"id": len(ids) + i, "content": control, "special": strings.HasPrefix(control, "<|"),
			"single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
		})
	}
	return object{
		"version": "1.0", "added_tokens": added, "normalizer": normalizer, "decoder": byteLevel(true),
		"pre_tokenizer": object{"type": "Sequence", "pretokenizers": splitters},
		"model":         object{"type": "BPE", "vocab": ids, "merges": merges},
	}
}

func vocabulary(size int) (ids map[string]int, merges [][2]string) {
	ids = make(map[string]int, size)
	var alphabet [256]string
	unprintable := rune(0x100)
	for b := range rune(256) {
		alphabet[b] = string(b)
		if b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			alphabet[b] = string(unprintable)
			unprintable++
		}
		ids[alphabet[b]] = int(b)
	}
	learn := func(word string) {
		for head, i := alphabet[word[0]], 1; i < len(word) && len(ids) < size; i++ {
			letter := alphabet[word[i]]
			if _, known := ids[head+letter]; !known {
				ids[head+letter], merges = len(ids), append(merges, [2]string{head, letter})
			}
			head += letter
		}
	}
	for _, word := range []string{"\n\n", "  ", ` "`, `",`, `".`, `":`, " 😀", " 日本語"} {
		learn(word)
	}
	// Merges apply in order, so words after a space come first and stay whole.
	for _, space := range []string{" ", ""} {
		for word := range strings.FieldsSeq(words) {
			learn(space + word)
		}
	}
	// Letter strings fill the rest, so that a real-sized output head has a real-sized vocabulary.
	for n := 0; len(ids) < size; n++ {
		word := " "
		for digits := n; digits > 0; digits /= 26 {
			word += string(rune('a' + digits%26))
		}
		learn(word)
	}
	return ids, merges
}
