// Package suite is the frozen suite for choosing between checkpoints. Any change to its sources, counts or measures
// makes a suite of another name.
//
// It imports bench/evaluate, bench/target, engine/records and engine/score.
package suite
