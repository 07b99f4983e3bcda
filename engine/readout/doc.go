// Package readout gets a plan's answers out of a model. Each field asks for some tree, gets back a few numbers,
// and either answers or asks for more. It never touches a device.
//
// It may import schema, kernels, weights, and engine's heads, prompt, scheduler and tokenizer.
package readout
