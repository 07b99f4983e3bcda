// Package value finds numbers, dates, times and identifiers as people write them, and checks string formats.
//
// A scan never guesses. Where a piece of text can be read in several ways, it keeps every reading together with
// the convention that selects it.
//
// It imports nothing else of deg's.
package value
