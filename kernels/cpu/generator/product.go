package main

import "fmt"

// These match layout.go, which explains them.
const (
	tileRows      = 6
	blockSteps    = 16
	rowBlockBytes = 80
	halfOffsetsAt = 64
	wholeOffsetAt = 72
	rowScaleAt    = 76
)

// product multiplies tiles of quantised rows by a panel of weights two vectors wide. Registers 0 to 11 hold a
// block's integer sums. The running float sums are in registers 16 to 27, or in memory on AVX2.
func (a *assembler) product(rows int) {
	a.function(fmt.Sprint("product", rows), "(args *productArgs)", 8)
	a.op("MOVQ", "args+0(FP)", "AX")
	a.op("MOVQ", "productArgs_rows(AX)", "SI")
	a.op("MOVQ", "productArgs_out(AX)", "DI")
	a.op("MOVQ", "productArgs_sums(AX)", "R8")
	a.op("MOVQ", "productArgs_tiles(AX)", "R9")
	a.op("MOVQ", "productArgs_ahead(AX)", "R10")
	a.op("MOVQ", "productArgs_aheadEnd(AX)", "R11")
	total := func(i int) string {
		if a.wide() {
			return a.v(16 + i)
		}
		return at(i*a.bytes(), "R8")
	}
	a.loop("tile", "R9", 1, func() {
		a.op("MOVQ", "productArgs_panel(AX)", "BX")
		a.op("MOVQ", "productArgs_blocks(AX)", "CX")
		a.zero(a.v(0))
		for i := range 2 * rows {
			a.op("VMOVUPS", a.v(0), total(i))
		}
		a.loop("block", "CX", 1, func() {
			if a.wide() {
				a.blockVNNI(rows, total)
			} else {
				a.blockAVX2(rows, total)
			}
			a.op("ADDQ", imm(a.panelBlockBytes()), "BX")
			a.op("ADDQ", imm(tileRows*rowBlockBytes), "SI")
			a.op("ADDQ", imm(a.aheadLines(rows)*64), "R10")
			a.op("CMPQ", "R10", "R11")
			a.op("CMOVQHI", "R11", "R10")
		})
		a.epilogue(rows, total)
	})
	a.ret()
}

func (a *assembler) panelBlockBytes() int { return (2*blockSteps + 1) * a.bytes() }

// aheadLines is how many cache lines of the next panel to fetch per block. Few rows mean the only tile, which
// must keep pace with the weights; a full tile shares the job with the tiles after it.
func (a *assembler) aheadLines(rows int) int {
	lines := (a.panelBlockBytes() + 63) / 64
	if rows == tileRows {
		return (lines + 2) / 3
	}
	return lines
}

// step loads four inputs' weights for the panel's columns into registers 12 and 13, and calls multiply with each
// row's four inputs in register 14.
func (a *assembler) step(rows, step int, multiply func(left, right string)) {
	lines := a.aheadLines(rows)
	for line := step * lines / blockSteps; line < (step+1)*lines/blockSteps; line++ {
		a.op("PREFETCHT1", at(64*line, "R10"))
	}
	a.op("VMOVUPS", at(2*step*a.bytes(), "BX"), a.v(12))
	a.op("VMOVUPS", at((2*step+1)*a.bytes(), "BX"), a.v(13))
	for r := range rows {
		a.op("VPBROADCASTD", at(r*rowBlockBytes+4*step, "SI"), a.v(14))
		multiply(a.v(2*r), a.v(2*r+1))
	}
}

func (a *assembler) startSums(rows, offsetAt int) {
	for i := range 2 * rows {
		a.op("VPBROADCASTD", at(i/2*rowBlockBytes+offsetAt, "SI"), a.v(i))
	}
}

// blockAVX2 sums half a block in 16 bits, which the quantiser's bounds make exact, and widens by multiplying with
// the columns' block scales.
func (a *assembler) blockAVX2(rows int, total func(int) string) {
	firstHalf := func(i int) string { return at((2*tileRows+i)*a.bytes(), "R8") }
	for half := range 2 {
		a.startSums(rows, halfOffsetsAt+4*half)
		for step := range blockSteps / 2 {
			a.step(rows, half*blockSteps/2+step, func(left, right string) {
				a.op("VPMADDUBSW", "Y14", "Y12", "Y15")
				a.op("VPMADDUBSW", "Y14", "Y13", "Y14")
				a.op("VPADDW", "Y15", left, left)
				a.op("VPADDW", "Y14", right, right)
			})
		}
		for side := range 2 {
			a.op("VPMOVZXBW", at(2*blockSteps*a.bytes()+16*side, "BX"), a.v(12+side))
		}
		for i := range 2 * rows {
			sum := a.v(i)
			a.op("VPMADDWD", a.v(12+i%2), sum, sum)
			if half == 0 {
				a.op("VMOVUPS", sum, firstHalf(i))
				continue
			}
			if i%2 == 0 {
				a.op("VBROADCASTSS", at(i/2*rowBlockBytes+rowScaleAt, "SI"), "Y14")
			}
			a.op("VPADDD", firstHalf(i), sum, sum)
			a.op("VCVTDQ2PS", sum, sum)
			a.op("VFMADD213PS", total(i), "Y14", sum)
			a.op("VMOVUPS", sum, total(i))
		}
	}
}

func (a *assembler) blockVNNI(rows int, total func(int) string) {
	a.startSums(rows, wholeOffsetAt)
	for step := range blockSteps {
		a.step(rows, step, func(left, right string) {
			a.op("VPDPBUSD", "Z14", "Z12", left)
			a.op("VPDPBUSD", "Z14", "Z13", right)
		})
	}
	for side := range 2 {
		scales := a.v(12 + side)
		a.op("VPMOVZXWD", at(2*blockSteps*a.bytes()+32*side, "BX"), scales)
		a.op("VPSRLD", "$8", scales, scales)
		a.op("VCVTDQ2PS", scales, scales)
	}
	for i := range 2 * rows {
		sum := a.v(i)
		if i%2 == 0 {
			a.op("VBROADCASTSS", at(i/2*rowBlockBytes+rowScaleAt, "SI"), "Z14")
		}
		a.op("VCVTDQ2PS", sum, sum)
		a.op("VMULPS", a.v(12+i%2), sum, sum)
		a.op("VFMADD231PS", "Z14", sum, total(i))
	}
}

// epilogue applies the column scales, which BX has reached, and writes the tile as kernels.Epilogue says.
func (a *assembler) epilogue(rows int, total func(int) string) {
	for i := range 2 * rows {
		a.op("VMOVUPS", total(i), a.v(i))
		a.op("VMULPS", at(i%2*a.bytes(), "BX"), a.v(i), a.v(i))
	}
	eachRow := func(write func(left, right string)) {
		for r := range rows {
			write(a.v(2*r), a.v(2*r+1))
			a.op("ADDQ", "productArgs_outStride(AX)", "DI")
		}
	}
	store := func(left, right string) {
		a.op("VMOVUPS", left, "(DI)")
		a.op("VMOVUPS", right, at(a.bytes(), "DI"))
	}
	a.op("CMPQ", "productArgs_epilogue(AX)", "$const_residual")
	a.op("JEQ", "residual")
	a.op("JGT", "swiglu")
	eachRow(store)
	a.op("JMP", "written")

	a.label("residual")
	eachRow(func(left, right string) {
		a.op("VADDPS", "(DI)", left, left)
		a.op("VADDPS", at(a.bytes(), "DI"), right, right)
		store(left, right)
	})
	a.op("JMP", "written")

	a.label("swiglu")
	eachRow(func(gate, up string) {
		a.op("VMULPS", gate, up, up)
		a.timesSigmoid(up, gate)
		a.op("VMOVUPS", up, "(DI)")
	})
	a.label("written")
}

// halfProduct works through a list of halfJobs: out[r][n] = Σ rows[r][i] · halves[i][n], two vectors wide, summed
// in the order of i.
func (a *assembler) halfProduct(rows int) {
	a.function(fmt.Sprint("halfProduct", rows), "(args *halfArgs)", 8)
	a.op("MOVQ", "args+0(FP)", "AX")
	a.op("MOVQ", "halfArgs_jobs(AX)", "R8")
	a.op("MOVQ", "halfArgs_count(AX)", "R9")
	a.op("MOVQ", "halfArgs_rowStride(AX)", "DX")
	a.op("LEAQ", "(DX)(DX*2)", "R10")
	a.op("LEAQ", "(DX)(DX*4)", "R11")
	row := []string{"(SI)", "(SI)(DX*1)", "(SI)(DX*2)", "(SI)(R10*1)", "(SI)(DX*4)", "(SI)(R11*1)"}
	for i := range 2 * rows {
		a.zero(a.v(i))
	}
	a.loop("job", "R9", 1, func() {
		a.op("MOVQ", "halfArgs_rows(AX)", "SI")
		a.op("ADDQ", "halfJob_rows(R8)", "SI")
		a.op("MOVQ", "halfArgs_halves(AX)", "BX")
		a.op("ADDQ", "halfJob_halves(R8)", "BX")
		a.op("MOVQ", "halfJob_terms(R8)", "CX")
		a.op("MOVQ", "halfArgs_halves(AX)", "R12")
		a.op("ADDQ", "(halfJob__size+halfJob_halves)(R8)", "R12")
		a.op("SUBQ", "BX", "R12")
		a.op("PCALIGN", "$32")
		a.loop("term", "CX", 1, func() {
			a.op("PREFETCHT0", "(BX)(R12*1)")
			a.op("VCVTPH2PS", "(BX)", a.v(12))
			a.op("VCVTPH2PS", at(a.bytes()/2, "BX"), a.v(13))
			for r := range rows {
				a.op("VBROADCASTSS", row[r], a.v(14))
				a.op("VFMADD231PS", a.v(12), a.v(14), a.v(2*r))
				a.op("VFMADD231PS", a.v(13), a.v(14), a.v(2*r+1))
			}
			a.op("ADDQ", "$4", "SI")
			a.op("ADDQ", imm(a.bytes()), "BX")
		})
		a.op("MOVQ", "halfJob_out(R8)", "DI")
		a.op("TESTQ", "DI", "DI")
		a.op("JMI", "carried")
		a.op("ADDQ", "halfArgs_out(AX)", "DI")
		for r := range rows {
			a.op("VMOVUPS", a.v(2*r), "(DI)")
			a.op("VMOVUPS", a.v(2*r+1), at(a.bytes(), "DI"))
			a.zero(a.v(2*r), a.v(2*r+1))
			a.op("ADDQ", "halfArgs_outStride(AX)", "DI")
		}
		a.label("carried")
		a.op("ADDQ", "$halfJob__size", "R8")
	})
	a.ret()
}
