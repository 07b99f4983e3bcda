// Package model writes each architecture's forward pass as a kernels.Program. It knows no device.
//
// It imports kernels and weights.
package model
