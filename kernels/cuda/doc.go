// Package cuda runs programs on NVIDIA GPUs of compute capability 8.0 and later, with the kernels in src and nothing
// but the driver. All that needs the CUDA toolkit is behind the cuda build tag, which `./build.sh cuda` sets.
//
// Load turns a program into launches and captures them as one graph for each bucket of row counts. Start turns a
// pass into the work lists of abi.h, which those launches read, so no launch depends on the shape of the forest.
// Learn also compiles the program's backward pass, whose lists and parameters are in backward.h.
//
// It may import kernels, and the reference and conformance packages for its self-test.
package cuda
