// Package engine fills JSON Schemas from texts with one loaded model. Open loads it, and Fill is safe to call from
// many goroutines, whose requests then share passes.
//
// It may import schema, weights and kernels.
package engine
