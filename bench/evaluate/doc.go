// Package evaluate runs labelled records through a system, and reports the figures as text, JSON or HTML.
//
// It imports bench/target, engine/records and engine/score.
package evaluate
