// Package prompt turns a context and the fields of a plan into tokens, as a checkpoint's format words them.
// Control tokens come only from the format: whatever a user wrote is encoded as plain text.
//
// It may import schema and engine/tokenizer.
package prompt
