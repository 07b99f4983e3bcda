// Package calibrate fits temperatures to labelled decisions, and finds the min_confidence that meets an error budget.
//
// It imports schema, weights and engine/score.
package calibrate
