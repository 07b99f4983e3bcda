// Package train tunes a model on labelled records: heads and an adapter for decided and copied fields, and a second
// adapter for generated ones. The trunk stays as it is, and gradients flow through branches alone.
//
// It may import engine and its other packages, schema, weights and kernels.
package train
