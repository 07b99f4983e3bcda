// Package peak runs a CPU's int8 instructions on registers alone.
//
// It imports nothing.
package peak

// Burst is one instruction set's loop.
type Burst struct {
	// Dot sums byte products in 32 bits, the usual measure of a CPU's peak. Multiply leaves out what the instruction
	// set needs for the sums, so no matrix product can outdo it.
	Dot, Multiply func(rounds int)
	// Operations counts the multiplications and additions of one round.
	Operations int
}

// Bursts goes by the names of kernels/cpu's instruction sets. The caller must know that the CPU has the one it runs.
var Bursts = map[string]Burst{}
