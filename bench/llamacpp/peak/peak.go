// Package peak runs a CPU's int8 multiply instruction on registers alone, which no matrix product can outdo.
//
// It imports nothing.
package peak

// Burst is one instruction set's loop.
type Burst struct {
	Run func(rounds int)
	// Operations counts the multiplications and additions of one round.
	Operations int
}

// Bursts goes by the names of kernels/cpu's instruction sets. The caller must know that the CPU has the one it runs.
var Bursts = map[string]Burst{}
