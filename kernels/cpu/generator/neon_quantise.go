package main

// A block's 64 values are registers 0 to 15, two for each of the eight that quantise.go describes.

// rotate keeps all three limits, though SDOT needs only the first, so that every CPU rounds weights alike.
func (a *neon) rotate() {
	const t, largest, largestPair, signs, inverse, floor = 16, 18, 19, 20, 22, 25
	a.function("rotate", "(out, x, factors, scales *float32, blocks int, inverse *limits)", 48)
	a.arguments("out", "x", "factors", "scales", "blocks", "inverse")
	a.constant(t, 1)
	a.constant(t+1, -1)
	a.op("VZIP1", asWords(t+1), asWords(t), asWords(signs))
	a.op("VEXT", "$8", asBytes(t+1), asBytes(t), asBytes(signs+1))
	for i, limit := range []string{"value", "pair", "length"} {
		a.op("FMOVS", "limits_"+limit+"(R5)", scalar(inverse+i))
	}
	a.constant(floor, smallestScale)
	a.loop("block", "R4", 1, func() {
		a.load(0, 16, 0, "R1")
		for x := range 16 {
			if x%2 == 0 {
				a.load(t, 2, 16*x, "R2")
			}
			swapped := t + x%2
			a.do(fmul, x, x, swapped)
			a.op("VREV64", asWords(x), asWords(swapped))
			a.do(fmla, swapped, x, signs)
			a.op("VEXT", "$8", asBytes(swapped), asBytes(swapped), asBytes(x))
			a.do(fmla, x, swapped, signs+1)
		}
		for distance := 1; distance < 16; distance *= 2 {
			for x := range 16 {
				if x&distance == 0 {
					a.do(fsub, t, x, x+distance)
					a.do(fadd, x, x, x+distance)
					a.move(x+distance, t)
				}
			}
		}
		a.store(0, 16, 0, "R0")
		a.zero(largest, 2)
		raise := func(bound, x int) {
			a.do(fabs, t, x)
			a.do(fmax, bound, bound, t)
		}
		for x := range 16 {
			raise(largest, x)
			if x%4 < 2 {
				a.do(fadd, t, x, x+2)
				raise(largestPair, t)
			}
		}
		for x := 0; x < 16; x += 4 {
			a.do(fmul, x, x, x)
			for i := 1; i < 4; i++ {
				a.do(fmla, x, x+i, x+i)
			}
		}
		a.do(faddp, 0, 0, 4)
		a.do(faddp, 8, 8, 12)
		a.do(faddp, 0, 0, 8)
		a.do(fsqrt, 0, 0)
		for i, bound := range []int{largest, largestPair, 0} {
			a.do(fmulByFirst, bound, bound, inverse+i)
		}
		a.do(fmax, 0, 0, floor)
		a.do(fmax, 1, largest, largestPair)
		a.reduce(fmaxp)
		a.op("FMOVS.P", "F0", "4(R3)")
		a.advance(256, "R0", "R1", "R2")
	})
	a.op("RET")
}

// pack leaves out a rowBlock's offsets, which this product does not read.
func (a *neon) pack() {
	const steps, scale, factor, one, t = 16, 20, 21, 22, 23
	a.function("pack", "(out *rowBlock, x, scales *float32, blocks, stride int, factor float32)", 44)
	a.arguments("out", "x", "scales", "blocks", "stride")
	a.op("FMOVS", "factor+40(FP)", scalar(factor))
	a.constant(one, 1)
	a.loop("block", "R3", 1, func() {
		a.op("FMOVS.P", "4(R2)", scalar(scale))
		a.op("FMULS", scalar(factor), scalar(scale), scalar(t))
		a.op("FMOVS", scalar(t), at(rowScaleAt, "R0"))
		a.op("FDIVS", scalar(scale), scalar(one), scalar(scale))
		a.load(0, 16, 0, "R1")
		for x := range 16 {
			four, place := steps+x/8*2+x%2, x%8/2
			a.do(fmulByFirst, x, x, scale)
			if place == 0 {
				a.do(fcvtns, four, x)
				continue
			}
			a.do(fcvtns, x, x)
			a.op("VSLI", imm(8*place), asWords(x), asWords(four))
		}
		a.store(steps, 4, 0, "R0")
		a.advance(256, "R1")
		a.op("ADD", "R4", "R0")
	})
	a.op("RET")
}
