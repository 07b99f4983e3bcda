// Package llamacpp measures deg's CPU path beside llama.cpp's Q8_0, with the same threads in the same run, prints
// Markdown tables, and holds the figures to their targets. It needs Linux, bin/deg and a folder made by bench/peers.sh.
//
// It may import all but tools.
package llamacpp
