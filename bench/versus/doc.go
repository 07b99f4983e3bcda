// Package versus sends the same records through several systems, one after another, and sets them side by side.
//
// It imports bench/evaluate, bench/target, engine/records and engine/score.
package versus
