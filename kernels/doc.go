// Package kernels is the contract between models and devices. A model is a Program: a list of a few coarse
// operations on buffers. A Device loads a program once and then runs it on one Pass after another, each a
// forest of tokens. The sub-packages implement it, and conformance is the suite that they all pass.
//
// Every device keeps one rule: a token's arithmetic depends only on its path from the root, never on the rest of
// the pass, on how a path was cut into nodes and passes, on where things are stored, or on the thread count.
//
// It imports nothing else of deg's.
package kernels
