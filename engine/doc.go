// Package engine fills JSON Schemas from texts with one loaded model. Open loads it, and Fill is safe to call from
// many goroutines, whose requests then share passes.
//
// A program compiles each schema once with [schema.Compile], wraps each text with [schema.NewText] or, for JSON,
// [schema.ParseText], and gives both to [Engine.Fill]. [Reply.Value] is valid against the schema, and [Reply.Entries] has
// each field's probabilities or span. What is wrong with a request comes back as a [*schema.Error].
//
// The tokenizer is a Rust library, so build such a program with deg's "build.sh go build".
//
// It may import schema, weights and kernels.
package engine
