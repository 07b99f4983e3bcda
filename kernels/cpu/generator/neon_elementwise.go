package main

import "math"

// The registers that exp needs: four to spoil, and then its constants.
const (
	expScratch = 16 + iota
	_
	_
	_
	expLow
	expHigh
	expRounding
	expLog2E
	expLn2
	expTerms
	expOne = expTerms + len(expCoefficients) - 1
)

func (a *neon) prepareExp() {
	for i, x := range append([]float32{-expRange, expRange, expRounder, math.Log2E, math.Ln2}, expCoefficients[:]...) {
		a.constant(expLow+i, x)
	}
}

// exp replaces x by eˣ, as the x86 routine does.
func (a *neon) exp(x int) {
	n, p, next := expScratch, expScratch+1, expScratch+2
	a.do(fmaxnm, x, x, expLow)
	a.do(fminnm, x, x, expHigh)
	a.move(n, expRounding)
	a.do(fmla, n, x, expLog2E)
	a.do(fsub, p, n, expRounding)
	a.do(fmls, x, p, expLn2)
	sum := expTerms
	for term := expTerms + 1; term <= expOne; term++ {
		a.move(next, term)
		a.do(fmla, next, sum, x)
		sum, next, p = next, p, next
	}
	a.op("VSHL", "$23", asWords(n), asWords(n))
	a.do(fmul, x, sum, n)
}

// timesSigmoid multiplies x by sigmoid(gate).
func (a *neon) timesSigmoid(x, gate int) {
	e := expScratch + 3
	a.do(fneg, e, gate)
	a.exp(e)
	a.do(fadd, e, e, expOne)
	a.do(fdiv, x, x, e)
}

// sweep runs body on each pair of registers' worth of counter values, moving the pointers along.
func (a *neon) sweep(counter string, body func(), pointers ...string) {
	a.loop("next", counter, a.lanes, func() {
		body()
		a.advance(a.bytes(), pointers...)
	})
}

// elementwise writes the routines that routines.go describes.
func (a *neon) elementwise() {
	const sum, x, y, by = 0, 2, 4, 6
	both := func(in instruction, registers ...int) {
		a.do(in, registers...)
		for i := range registers {
			registers[i]++
		}
		a.do(in, registers...)
	}

	a.function("dot", "(x, y *float32, n int) float32", 28)
	a.arguments("x", "y", "n")
	a.zero(sum, 2)
	a.sweep("R2", func() {
		a.load(x, 2, 0, "R0")
		a.load(y, 2, 0, "R1")
		both(fmla, sum, x, y)
	}, "R0", "R1")
	a.reduce(faddp)
	a.op("FMOVS", "F0", "ret+24(FP)")
	a.op("RET")

	a.function("largest", "(x *float32, n int) float32", 20)
	a.arguments("x", "n")
	a.load(0, 2, 0, "R0")
	a.sweep("R1", func() {
		a.load(x, 2, 0, "R0")
		both(fmax, 0, 0, x)
	}, "R0")
	a.reduce(fmaxp)
	a.op("FMOVS", "F0", "ret+16(FP)")
	a.op("RET")

	a.function("expSum", "(out, x *float32, n int, shift float32) float32", 36)
	a.arguments("out", "x", "n")
	a.op("FMOVS", "shift+24(FP)", scalar(by))
	a.spread(by)
	a.prepareExp()
	a.zero(sum, 2)
	a.sweep("R2", func() {
		a.load(x, 2, 0, "R1")
		for i := range 2 {
			a.do(fadd, x+i, x+i, by)
			a.exp(x + i)
		}
		a.store(x, 2, 0, "R0")
		both(fadd, sum, sum, x)
	}, "R0", "R1")
	a.reduce(faddp)
	a.op("FMOVS", "F0", "ret+32(FP)")
	a.op("RET")

	for _, name := range []string{"multiply", "gate"} {
		a.function(name, "(out, x, y *float32, n int, by float32)", 36)
		a.arguments("out", "x", "y", "n")
		a.op("FMOVS", "by+32(FP)", scalar(by))
		if name == "gate" {
			a.prepareExp()
		}
		a.sweep("R3", func() {
			a.load(x, 2, 0, "R1")
			a.load(y, 2, 0, "R2")
			for i := range 2 {
				a.do(fmulByFirst, x+i, x+i, by)
				if name == "gate" {
					a.timesSigmoid(x+i, y+i)
				} else {
					a.do(fmul, x+i, x+i, y+i)
				}
			}
			a.store(x, 2, 0, "R0")
		}, "R0", "R1", "R2")
		a.op("RET")
	}

	a.function("turn", "(x, angles *float32, n int)", 24)
	a.arguments("x", "angles", "n")
	a.op("ADD", "R2<<2", "R0", "R3")
	a.op("ADD", "R2<<2", "R1", "R4")
	a.sweep("R2", func() {
		const cos, sin, first, second = 6, 8, 10, 12
		a.load(x, 2, 0, "R0")
		a.load(y, 2, 0, "R3")
		a.load(cos, 2, 0, "R1")
		a.load(sin, 2, 0, "R4")
		both(fmul, first, x, cos)
		both(fmls, first, y, sin)
		both(fmul, second, y, cos)
		both(fmla, second, x, sin)
		a.store(first, 2, 0, "R0")
		a.store(second, 2, 0, "R3")
	}, "R0", "R1", "R3", "R4")
	a.op("RET")

	a.function("toHalves", "(out *uint16, x *float32, n int)", 24)
	a.arguments("out", "x", "n")
	a.constant(y, largestHalf)
	a.constant(y+1, -largestHalf)
	a.sweep("R2", func() {
		a.load(x, 2, 0, "R1")
		for i, narrow := range []instruction{fcvtn, fcvtn2} {
			a.do(fminnm, x+i, x+i, y)
			a.do(fmaxnm, x+i, x+i, y+1)
			a.do(narrow, 0, x+i)
		}
		a.op("FMOVQ.P", "F0", "16(R0)")
	}, "R1")
	a.op("RET")

	a.function("convolve", "(out, x, weights *float32, n, stride int)", 40)
	a.arguments("out", "x", "weights", "n", "stride")
	a.prepareExp()
	a.sweep("R3", func() {
		a.zero(sum, 2)
		input, weights := "R1", "R2"
		for tap := range 4 {
			if tap > 0 {
				a.op("ADD", "R4<<2", input, "R5")
				a.op("ADD", "R4<<2", weights, "R6")
				input, weights = "R5", "R6"
			}
			a.load(x, 2, 0, input)
			a.load(y, 2, 0, weights)
			both(fmla, sum, x, y)
		}
		a.timesSigmoid(sum, sum)
		a.timesSigmoid(sum+1, sum+1)
		a.store(sum, 2, 0, "R0")
	}, "R0", "R1", "R2")
	a.op("RET")
}
