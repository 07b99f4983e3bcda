// Package wire posts JSON to a server that the user names. It owns the connections, the key and the reading of
// Retry-After. What to try again is the caller's choice.
//
// It imports nothing else of deg's.
package wire
