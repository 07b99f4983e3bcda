// Package cudatest takes tiny models of each architecture through the engine, the CUDA launch code and the emulator.
// It holds only tests, which `./build.sh cuda test` runs.
package cudatest
