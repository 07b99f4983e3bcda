// Command gpu-report checks and times the CUDA kernels on a GPU host, and writes one report. It needs no network,
// toolkit or Go: only the driver, and deg-cuda beside it. Both are made by `./build.sh cuda report`.
//
// Each part runs in a process of its own under a time limit, so a kernel that faults or hangs costs only that part.
// It may import any of deg's packages but tools.
package main
