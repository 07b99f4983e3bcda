// Package conformance checks a device against the reference: each operation's accuracy, the rule that a token's
// arithmetic depends on its path alone, and the backward pass. Tests, `deg check` and the self-test at start all use it.
//
// It may import kernels and kernels/reference.
package conformance
