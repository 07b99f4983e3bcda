// Package synthetic writes checkpoints with seeded random weights, so that tests and timings need no download.
// They load and cost like real ones, and their answers are noise.
//
// It imports weights.
package synthetic
