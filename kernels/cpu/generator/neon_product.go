package main

import "fmt"

// A tile's row r is summed in registers 4r to 4r+3, and the panel's values are in the four from panelRegisters on.
const panelRegisters = 4 * tileRows

// product multiplies tiles of quantised rows by a panel. SDOT takes signed bytes on both sides and sums in 32 bits,
// so the weights lose their offset as they are loaded and the rows' offsets go unused. The float sums are in memory.
func (a *neon) product(rows int) {
	const args, row, out, sums, tiles, ahead, aheadEnd, panel, blocks = "R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8"
	const signBits = 31
	a.function(fmt.Sprint("product", rows), "(args *productArgs)", 8)
	a.arguments("args")
	for i, field := range []string{"rows", "out", "sums", "tiles", "ahead", "aheadEnd"} {
		a.op("MOVD", "productArgs_"+field+"(R0)", fmt.Sprint("R", i+1))
	}
	a.op("VMOVI", "$128", asBytes(signBits))
	a.loop("tile", tiles, 1, func() {
		a.op("MOVD", "productArgs_panel("+args+")", panel)
		a.op("MOVD", "productArgs_blocks("+args+")", blocks)
		a.zero(0, 4)
		for r := range rows {
			a.store(0, 4, 64*r, sums)
		}
		a.loop("block", blocks, 1, func() {
			a.zero(0, 4*rows)
			for step, lines := 0, a.aheadLines(rows); step < blockSteps; step++ {
				for line := step * lines / blockSteps; line < (step+1)*lines/blockSteps; line++ {
					a.op("PRFM", at(64*line, ahead), "PLDL2KEEP")
				}
				a.load(panelRegisters, 4, 64*step, panel)
				for w := panelRegisters; w < panelRegisters+4; w++ {
					a.op("VEOR", asBytes(signBits), asBytes(w), asBytes(w))
				}
				for r := range rows {
					inputs := 28 + r%3
					a.op("FMOVS", at(r*rowBlockBytes+4*step, row), scalar(inputs))
					for i := range 4 {
						a.do(sdotByFirst, 4*r+i, panelRegisters+i, inputs)
					}
				}
			}
			a.advance(a.panelBlockBytes(), panel)
			a.scaleBlock(rows, row, panel, sums)
			a.advance(tileRows*rowBlockBytes, row)
			a.advance(a.aheadLines(rows)*64, ahead)
			a.op("CMP", aheadEnd, ahead)
			a.op("CSEL", "HI", aheadEnd, ahead, ahead)
		})
		a.epilogue(rows, args, panel, sums, out)
	})
	a.op("RET")
}

// scaleBlock adds a block's integer sums to the float ones. The columns' scales end where panel points.
func (a *neon) scaleBlock(rows int, row, panel, sums string) {
	const totals, rowScale = 28, 30
	a.load(totals, 2, -a.bytes(), panel)
	for i := range 4 {
		scales := panelRegisters + i
		widen := []string{"VUXTL", "VUXTL2"}[i%2]
		a.op(widen, fmt.Sprintf("V%d.H%d", totals+i/2, 4<<(i%2)), asWords(scales))
		a.op("VUSHR", "$8", asWords(scales), asWords(scales))
		a.do(scvtf, scales, scales)
	}
	for r := range rows {
		a.op("FMOVS", at(r*rowBlockBytes+rowScaleAt, row), scalar(rowScale))
		for i := 0; i < 4; i += 2 {
			a.load(totals, 2, 16*(4*r+i), sums)
			for j := range 2 {
				sum := 4*r + i + j
				a.do(scvtf, sum, sum)
				a.do(fmul, sum, sum, panelRegisters+i+j)
				a.do(fmlaByFirst, totals+j, sum, rowScale)
			}
			a.store(totals, 2, 16*(4*r+i), sums)
		}
	}
}

// epilogue applies the column scales, which panel has reached, and writes the tile as kernels.Epilogue says.
func (a *neon) epilogue(rows int, args, panel, sums, out string) {
	const x, scales, old = 0, 4, 8
	const stride, kind, next, left = "R9", "R10", "R11", "R12"
	a.load(scales, 4, 0, panel)
	a.op("MOVD", "productArgs_outStride("+args+")", stride)
	a.op("MOVD", "productArgs_epilogue("+args+")", kind)
	a.op("MOVD", sums, next)
	a.op("MOVD", imm(rows), left)
	eachRow := func(name string, write func()) {
		a.loop(name, left, 1, func() {
			a.load(x, 4, 0, next)
			for i := range 4 {
				a.do(fmul, x+i, x+i, scales+i)
			}
			write()
			a.advance(64, next)
			a.op("ADD", stride, out)
		})
	}
	a.op("CMP", "$const_residual", kind)
	a.op("BEQ", "residual")
	a.op("BGT", "swiglu")
	eachRow("plain", func() { a.store(x, 4, 0, out) })
	a.op("B", "written")

	eachRow("residual", func() {
		a.load(old, 4, 0, out)
		for i := range 4 {
			a.do(fadd, x+i, x+i, old+i)
		}
		a.store(x, 4, 0, out)
	})
	a.op("B", "written")

	a.label("swiglu")
	a.prepareExp()
	eachRow("gated", func() {
		const gate, up = x, x + 2
		for i := range 2 {
			a.do(fmul, up+i, up+i, gate+i)
			a.timesSigmoid(up+i, gate+i)
		}
		a.store(up, 2, 0, out)
	})
	a.label("written")
}

// halfProduct works through a list of halfJobs, as the x86 routine does.
func (a *neon) halfProduct(rows int) {
	const job, count, rowStride, outStride, allRows, allHalves, allOut = "R1", "R2", "R3", "R4", "R5", "R6", "R7"
	const halves, terms, ahead, offset, out = "R8", "R9", "R10", "R11", "R12"
	row := []string{allRows, "R13", "R14", "R15", "R16", "R17"}
	a.function(fmt.Sprint("halfProduct", rows), "(args *halfArgs)", 8)
	a.arguments("args")
	for i, field := range []string{"jobs", "count", "rowStride", "outStride", "rows", "halves", "out"} {
		a.op("MOVD", "halfArgs_"+field+"(R0)", fmt.Sprint("R", i+1))
	}
	for r := 1; r < rows; r++ {
		a.op("ADD", rowStride, row[r-1], row[r])
	}
	a.zero(0, 4*rows)
	a.loop("job", count, 1, func() {
		a.op("MOVD", "halfJob_rows("+job+")", offset)
		a.op("MOVD", "halfJob_terms("+job+")", terms)
		a.op("MOVD", "halfJob_halves("+job+")", halves)
		a.op("ADD", allHalves, halves)
		a.op("MOVD", "(halfJob__size+halfJob_halves)("+job+")", ahead)
		a.op("ADD", allHalves, ahead)
		a.loop("term", terms, 1, func() {
			a.op("PRFM", at(0, ahead), "PLDL1KEEP")
			a.load(28, 2, 0, halves)
			for i := range 4 {
				a.do([]instruction{fcvtl, fcvtl2}[i%2], panelRegisters+i, 28+i/2)
			}
			for r := range rows {
				a.op("FMOVS", "("+row[r]+")("+offset+")", scalar(30+r%2))
				for i := range 4 {
					a.do(fmlaByFirst, 4*r+i, panelRegisters+i, 30+r%2)
				}
			}
			a.advance(4, offset)
			a.advance(a.bytes(), halves, ahead)
		})
		a.op("MOVD", "halfJob_out("+job+")", out)
		a.op("TBNZ", "$63", out, "carried")
		a.op("ADD", allOut, out)
		for r := range rows {
			a.store(4*r, 4, 0, out)
			a.op("ADD", outStride, out)
		}
		a.zero(0, 4*rows)
		a.label("carried")
		a.op("ADD", "$halfJob__size", job)
	})
	a.op("RET")
}

// deltaRule takes a slab of the state through a run of tokens, by the formulas in deltarule.go.
func (a *neon) deltaRule() {
	const from, to, token, count, updates, column = "R1", "R2", "R3", "R4", "R5", "R6"
	const state, next, keys, queries, left, values = "R7", "R8", "R9", "R10", "R11", "R12"
	const width, u, out, s, key, query, decay, beta, overlap = 8, 0, 8, 16, 24, 25, 26, 27, 28
	a.function("deltaRule", "(args *deltaArgs)", 8)
	a.arguments("args")
	for i, field := range []string{"from", "to", "tokens", "count", "updates", "column"} {
		a.op("MOVD", "deltaArgs_"+field+"(R0)", fmt.Sprint("R", i+1))
	}
	sweep := func(name string, body func()) {
		a.op("MOVD", from, state)
		a.op("ADD", "$deltaToken_k", token, keys)
		a.op("MOVD", "$const_deltaSize", left)
		a.loop(name, left, 1, func() {
			a.op("FMOVS.P", at(4, keys), scalar(key))
			a.load(s, width, 0, state)
			body()
			a.advance(16*width, state)
		})
	}
	a.loop("token", count, 1, func() {
		a.zero(u, 2*width)
		a.op("ADD", "$deltaToken_q", token, queries)
		sweep("read", func() {
			a.op("FMOVS.P", at(4, queries), scalar(query))
			for i := range width {
				a.do(fmlaByFirst, u+i, s+i, key)
				a.do(fmlaByFirst, out+i, s+i, query)
			}
		})
		for i, field := range []string{"decay", "beta", "overlap"} {
			a.op("FMOVS", "deltaToken_"+field+"("+token+")", scalar(decay+i))
		}
		a.op("ADD", column+"<<2", token, values)
		a.op("ADD", "$deltaToken_v", values)
		a.load(s, width, 0, values)
		for i := range width {
			a.do(fmlsByFirst, s+i, u+i, decay)
			a.do(fmulByFirst, u+i, s+i, beta)
			a.do(fmulByFirst, out+i, out+i, decay)
			a.do(fmlaByFirst, out+i, u+i, overlap)
		}
		a.store(out, width, 0, values)
		a.op("SUBS", "$1", updates)
		a.op("BMI", "done")
		a.op("MOVD", to, next)
		sweep("update", func() {
			for i := range width {
				a.do(fmulByFirst, s+i, s+i, decay)
				a.do(fmlaByFirst, s+i, u+i, key)
			}
			a.store(s, width, 0, next)
			a.advance(16*width, next)
		})
		a.op("MOVD", to, from)
		a.op("ADD", "$deltaToken__size", token)
	})
	a.label("done")
	a.op("RET")
}
