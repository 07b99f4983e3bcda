// Package heads is the small networks that turn a trunk's features into scores for options and spans. They run on
// the host. Each is written once: given a Tape, the code that answers also finds its gradients.
//
// It may import kernels, weights and engine/model.
package heads
