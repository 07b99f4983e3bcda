// Package process runs the servers that benchmarks measure, on the loopback interface.
//
// It imports nothing else of deg's.
package process
