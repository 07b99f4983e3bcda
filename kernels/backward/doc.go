// Package backward takes a loss's gradient back through the branches of a pass to the adapter, for devices whose
// memory is the host's. The device supplies its products and what it has stored. Nothing flows into the trunk.
//
// It may import kernels and kernels/dense.
package backward
