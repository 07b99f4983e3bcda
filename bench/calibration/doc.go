// Package calibration is deg calibrate: it runs labelled records through a model, fits its temperatures, and finds
// thresholds for an error budget.
//
// It imports the engine with its calibrate, records and score, and bench/evaluate, bench/target, schema and weights.
package calibration
