// Package emulator is a stand-in libcuda.so.1 that runs the CUDA kernels' own source on an x86-64 host with AVX2. It
// is test equipment: `./build.sh emulate` and `./build.sh test` put it on the library path, under the real launch
// code. The driver is the C++ in src, and the Go files open it for tests and show that it catches faults.
//
// Each thread is a fiber and one block runs at a time. To turn races into wrong numbers, streams, cp.async, TMA and
// wgmma take effect as late as they may, fresh memory holds NaN, warps run as far apart as barriers allow, and a
// guard page follows every allocation. It knows the two places where these kernels need a proxy fence. It cannot
// see speed, ordering between blocks or kernels, or how tensor cores round.
//
// These variables are read at each use:
//
//	DEG_EMULATOR_DEVICES  compute capabilities to pose as, such as 80,89,90; the default is 90
//	DEG_EMULATOR_MEMORY   each device's memory in MiB; the default is 4096
//	DEG_EMULATOR_ORDER    forward or reverse, for lanes, warps and blocks; by default they alternate
//	DEG_EMULATOR_REMOVE   FILE:LINE of a barrier or wait to leave out, such as attention.cuh:170
//	DEG_EMULATOR_FAULT    1 to have every kernel fail with a memory error
//
// It may import the other kernels packages.
package emulator
