// Package reference runs programs in plain Go and float32. It is the specification that the other devices are
// checked against, and it serves CPUs that have no tuned kernels.
//
// It may import kernels, kernels/backward and kernels/dense.
package reference
