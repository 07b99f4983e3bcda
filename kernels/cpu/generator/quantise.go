package main

// The quantiser is written for AVX2 alone, which every AVX-512 machine has. A block's 64 values are registers 0
// to 7. Lane l of registers 4h to 4h+3 becomes step 8h+l of the product, so each pair of registers is one
// 16-bit sum.

// smallestScale keeps a block of zeros from dividing by zero.
const smallestScale = 1e-30

// rotate sets each block of out to H · (x ⊙ factors), with H the unscaled 64-wide Hadamard matrix, and gives the
// smallest scale that keeps the block within the limits.
func (a *assembler) rotate() {
	a.function("rotate", "(out, x, factors, scales *float32, blocks int, inverse *limits)", 48)
	a.op("MOVQ", "out+0(FP)", "DI")
	a.op("MOVQ", "x+8(FP)", "SI")
	a.op("MOVQ", "factors+16(FP)", "DX")
	a.op("MOVQ", "scales+24(FP)", "BX")
	a.op("MOVQ", "blocks+32(FP)", "CX")
	a.op("MOVQ", "inverse+40(FP)", "AX")
	for i, negated := range []string{"$0xaa", "$0xcc", "$0xf0"} {
		signs := a.v(13 + i)
		a.op("VMOVUPS", a.float(1), signs)
		a.op("VBLENDPS", negated, a.float(-1), signs, signs)
	}
	a.loop("block", "CX", 1, func() {
		for i := range 8 {
			x := a.v(i)
			a.op("VMOVUPS", at(32*i, "SI"), x)
			a.op("VMULPS", at(32*i, "DX"), x, x)
			a.op("VPERMILPS", "$0xb1", x, "Y8")
			a.op("VFMADD213PS", "Y8", "Y13", x)
			a.op("VPERMILPS", "$0x4e", x, "Y8")
			a.op("VFMADD213PS", "Y8", "Y14", x)
			a.op("VPERM2F128", "$1", x, x, "Y8")
			a.op("VFMADD213PS", "Y8", "Y15", x)
		}
		for distance := 1; distance < 8; distance *= 2 {
			for i := range 8 {
				if i&distance == 0 {
					a.op("VSUBPS", a.v(i+distance), a.v(i), "Y8")
					a.op("VADDPS", a.v(i+distance), a.v(i), a.v(i))
					a.op("VMOVAPS", "Y8", a.v(i+distance))
				}
			}
		}
		largest, largestPair, magnitude := "Y9", "Y10", a.table(0x7fffffff)
		a.zero(largest, largestPair)
		for i := 0; i < 8; i += 2 {
			x, y := a.v(i), a.v(i+1)
			a.op("VADDPS", x, y, "Y8")
			a.op("VANDPS", magnitude, "Y8", "Y8")
			a.op("VMAXPS", "Y8", largestPair, largestPair)
			for j, r := range []string{x, y} {
				a.op("VMOVUPS", r, at(32*(i+j), "DI"))
				a.op("VANDPS", magnitude, r, r)
				a.op("VMAXPS", r, largest, largest)
			}
			a.op("VMULPS", x, x, x)
			a.op("VFMADD231PS", y, y, x)
		}
		a.op("VHADDPS", "Y2", "Y0", "Y0")
		a.op("VHADDPS", "Y6", "Y4", "Y4")
		a.op("VHADDPS", "Y4", "Y0", "Y0")
		a.op("VEXTRACTF128", "$1", "Y0", "X1")
		a.op("VADDPS", "X1", "X0", "X0")
		a.op("VSQRTPS", "X0", "X0")
		for _, term := range [][2]string{{"length", "Y0"}, {"value", largest}, {"pair", largestPair}} {
			a.op("VBROADCASTSS", "limits_"+term[0]+"(AX)", "Y8")
			a.op("VMULPS", "Y8", term[1], term[1])
		}
		a.op("VMAXPS", largest, largestPair, largest)
		a.op("VMAXPS", a.float(smallestScale), largest, largest)
		a.op("VMAXPS", "Y0", largest, "Y0")
		a.reduce("VMAXPS")
		a.op("VMOVSS", "X0", "(BX)")
		a.op("ADDQ", "$4", "BX")
		for _, pointer := range []string{"SI", "DX", "DI"} {
			a.op("ADDQ", "$256", pointer)
		}
	})
	a.ret()
}

// pack rounds each rotated block at its scale and writes it as a rowBlock, whose scale is multiplied by factor.
func (a *assembler) pack() {
	a.function("pack", "(out *rowBlock, x, scales *float32, blocks, stride int, factor float32)", 44)
	a.op("MOVQ", "out+0(FP)", "DI")
	a.op("MOVQ", "x+8(FP)", "SI")
	a.op("MOVQ", "scales+16(FP)", "BX")
	a.op("MOVQ", "blocks+24(FP)", "CX")
	a.op("MOVQ", "stride+32(FP)", "DX")
	a.op("VMOVUPS", a.table(0x80808080), "Y14")
	a.op("VMOVUPS", a.float(1), "Y15")
	a.zero("Y13")
	a.loop("block", "CX", 1, func() {
		a.op("VBROADCASTSS", "(BX)", "Y8")
		a.op("VMULSS", "factor+40(FP)", "X8", "X9")
		a.op("VMOVSS", "X9", at(rowScaleAt, "DI"))
		a.op("VDIVPS", "Y8", "Y15", "Y8")
		for i := range 8 {
			a.op("VMULPS", at(32*i, "SI"), "Y8", a.v(i))
			a.op("VCVTPS2DQ", a.v(i), a.v(i))
		}
		for half := range 2 {
			x, y := a.v(4*half), a.v(4*half+2)
			a.op("VPACKSSDW", a.v(4*half+1), x, x)
			a.op("VPACKSSDW", a.v(4*half+3), y, y)
			a.op("VPACKSSWB", y, x, x)
			a.op("VPSHUFB", a.table(0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703), x, x)
			a.op("VMOVUPS", x, at(32*half, "DI"))
			a.op("VPMADDUBSW", x, "Y14", x)
			a.op("VPMADDWD", a.table(0x00010001), x, y)
			a.negatedSum("VPADDW", "VPSUBW", 4*half, at(halfOffsetsAt+4*half, "DI"))
		}
		a.op("VPADDD", "Y2", "Y6", "Y2")
		a.negatedSum("VPADDD", "VPSUBD", 2, at(wholeOffsetAt, "DI"))
		a.op("ADDQ", "$4", "BX")
		a.op("ADDQ", "$256", "SI")
		a.op("ADDQ", "DX", "DI")
	})
	a.ret()
}

// negatedSum adds up a register's eight 32-bit words and stores the negation.
func (a *assembler) negatedSum(add, subtract string, register int, out string) {
	x := "X" + a.v(register)[1:]
	a.op("VEXTRACTI128", "$1", a.v(register), "X9")
	a.op(add, "X9", x, x)
	for _, order := range []string{"$0x4e", "$0xb1"} {
		a.op("VPSHUFD", order, x, "X9")
		a.op(add, "X9", x, x)
	}
	a.op(subtract, x, "X13", x)
	a.op("VMOVD", x, out)
}
