// Package results keeps benchmarks' finished measurements, and prints their tables and verdicts.
//
// It imports nothing else of deg's.
package results
