// Package server serves an engine over HTTP: the dialects, authentication, limits, telemetry and the playground.
//
// It may import engine and schema.
package server
