//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"fmt"
	"slices"

	"deg/kernels"
)

func hasAdapters(op *kernels.Project) bool {
	return slices.ContainsFunc(op.Adapters, func(term *kernels.LowRank) bool { return term != nil })
}

// packTerm lays out the term (x downᵀ) up as src/adapt.cu reads it, with both widths padded like a buffer's.
func packTerm(down, up []float32) []uint16 {
	depth, columns := len(down)/kernels.Rank, len(up)/kernels.Rank
	pitch := bufferPitch(depth)
	packed := make([]uint16, kernels.Rank*(pitch+bufferPitch(columns)))
	for k := range kernels.Rank {
		for i, value := range down[k*depth:][:depth] {
			packed[k*pitch+i] = narrow(value)
		}
		for i, value := range up[k*columns:][:columns] {
			packed[(pitch+i)*kernels.Rank+k] = narrow(value)
		}
	}
	return packed
}

func termBytes(term *kernels.LowRank) int {
	return kernels.Rank * (bufferPitch(len(term.Down)/kernels.Rank) + bufferPitch(len(term.Up)/kernels.Rank)) * narrowBytes
}

// storeTerms gives the address of each adapter's term, or 0.
func (c *compiled) storeTerms(op *kernels.Project) []address {
	terms := make([]address, len(op.Adapters))
	for i, term := range op.Adapters {
		switch {
		case term == nil:
		case c.memory.measuring:
			c.memory.reserve(termBytes(term))
		default:
			terms[i] = constant(c.memory, packTerm(term.Down, term.Up))
		}
	}
	return terms
}

// adapt adds terms to a product's output. If inner is set, it gets each row's Rank values between the two factors.
func (c *compiled) adapt(product C.GemmParams, terms []address, inner address) step {
	k := c.kernel("adapt", "adapt")
	params := C.AdaptParams{pass: c.pass, product: product, terms: constant(c.memory, terms), adapters: C.int32_t(len(terms)), inner: inner}
	label := fmt.Sprintf("%d to %d", product.depth, product.columns)
	return func(b bucket) launch {
		tasks := divideUp(b.rows, C.kAdaptedRows) * divideUp(int(product.columns), C.kAdaptedColumns)
		return newLaunch(label, k, c.device.loopingGrid(min(2*tasks, k.resident)), params) // runs are often short
	}
}

// adaptedRows lists the runs of rows that have one adapter.
func adaptedRows(runs []C.AdaptedRows, nodes []kernels.Node) []C.AdaptedRows {
	for _, node := range nodes {
		for i := int32(0); node.Live() && node.Adapter > 0 && i < node.Len; i++ {
			row, adapter, last := C.int32_t(node.Row+i), C.int32_t(node.Adapter), len(runs)-1
			if last >= 0 && runs[last].adapter == adapter && runs[last].row+runs[last].count == row && runs[last].count < C.kAdaptedRows {
				runs[last].count++
			} else {
				runs = append(runs, C.AdaptedRows{row: row, count: 1, adapter: adapter})
			}
		}
	}
	return runs
}
