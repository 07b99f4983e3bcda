// Package score measures filled values against labelled records. It reads schemas with an independent validator
// and not with deg's compiler, so it judges any system's output alike.
//
// It imports engine/records.
package score
