// Package tokenizer turns text into the tokens of a byte-level BPE vocabulary, with daulet/tokenizers. Text is
// always plain text: control tokens enter a prompt only by id.
//
// It imports nothing else of deg's.
package tokenizer
