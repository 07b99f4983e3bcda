// Package cpu runs programs on x86-64 and arm64 with generated assembly: int8 matrix products, float16 keys and
// values, and float32 for the rest. layout.go explains the number format.
//
// It may import kernels, kernels/backward and kernels/dense.
package cpu

//go:generate go run ./generator
