// Package weights finds checkpoints, in a folder or on the Hugging Face hub, and reads their configuration and
// safetensors files.
//
// It imports nothing else of deg's.
package weights
