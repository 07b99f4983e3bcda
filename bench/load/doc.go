// Package load makes the five benchmark jobs and one for each feature, sends them to any server in one of its APIs,
// and reports what came back.
//
// It imports bench/wire.
package load
