// Package decisionfile reads, replays and refreshes decision files: the labelled cases of one question, with a
// SystemOne server's recorded answers. The TypeScript SDK's evaluate reads the same format.
//
// It imports bench/target, engine/score and schema.
package decisionfile
