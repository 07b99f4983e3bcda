// Package scheduler takes the token trees of many requests through devices, in shared passes. It knows nothing
// of fields.
//
// Since a token's arithmetic depends on its path alone, whatever a device stores is only a cache: a node whose
// keys, trace or state is gone is computed again, to the same bits. Running short of memory costs time and never
// an answer.
//
// It may import kernels.
package scheduler
