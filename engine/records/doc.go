// Package records reads labelled data: JSON Lines files in which each line has a text, a schema and the value
// that the text should give.
//
// It imports nothing else of deg's.
package records
