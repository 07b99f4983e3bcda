package main

import "math"

const (
	expRange    = 88
	expRounder  = 1.5*(1<<23) + 127 // leaves the biased exponent in the low bits
	largestHalf = 65504
)

var expCoefficients = [...]float32{1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1}

// exp replaces x by eˣ = 2ⁿ · eʳ, within 4e-6. At -88 and below 2ⁿ has no bits, so masked scores weigh exactly 0.
func (a *assembler) exp(x, n, p string) {
	a.op("VMAXPS", a.float(-expRange), x, x)
	a.op("VMINPS", a.float(expRange), x, x)
	a.op("VMOVUPS", a.float(expRounder), n)
	a.op("VFMADD231PS", a.float(math.Log2E), x, n)
	a.op("VSUBPS", a.float(expRounder), n, p)
	a.op("VFNMADD231PS", a.float(math.Ln2), p, x)
	a.op("VMOVUPS", a.float(expCoefficients[0]), p)
	for _, coefficient := range expCoefficients[1:] {
		a.op("VFMADD213PS", a.float(coefficient), x, p)
	}
	a.op("VPSLLD", "$23", n, n)
	a.op("VMULPS", n, p, x)
}

// timesSigmoid multiplies x by sigmoid(gate), spoiling registers 13 to 15.
func (a *assembler) timesSigmoid(x, gate string) {
	e := a.v(13)
	a.op("VMULPS", a.float(-1), gate, e)
	a.exp(e, a.v(14), a.v(15))
	a.op("VADDPS", a.float(1), e, e)
	a.op("VDIVPS", e, x, x)
}

// sweep runs body on each vector of CX values, moving the pointers along.
func (a *assembler) sweep(body func(), pointers ...string) {
	a.loop("next", "CX", a.lanes, func() {
		body()
		for _, pointer := range pointers {
			a.op("ADDQ", imm(a.bytes()), pointer)
		}
	})
}

// elementwise writes the routines that routines.go describes.
func (a *assembler) elementwise() {
	x, y, z := a.v(0), a.v(1), a.v(2)

	a.function("dot", "(x, y *float32, n int) float32", 28)
	a.op("MOVQ", "x+0(FP)", "SI")
	a.op("MOVQ", "y+8(FP)", "DX")
	a.op("MOVQ", "n+16(FP)", "CX")
	a.zero(x)
	a.sweep(func() {
		a.op("VMOVUPS", "(SI)", y)
		a.op("VMULPS", "(DX)", y, y)
		a.op("VADDPS", y, x, x)
	}, "SI", "DX")
	a.reduce("VADDPS")
	a.op("VMOVSS", "X0", "ret+24(FP)")
	a.ret()

	a.function("largest", "(x *float32, n int) float32", 20)
	a.op("MOVQ", "x+0(FP)", "SI")
	a.op("MOVQ", "n+8(FP)", "CX")
	a.op("VMOVUPS", "(SI)", x)
	a.sweep(func() { a.op("VMAXPS", "(SI)", x, x) }, "SI")
	a.reduce("VMAXPS")
	a.op("VMOVSS", "X0", "ret+16(FP)")
	a.ret()

	a.function("expSum", "(out, x *float32, n int, shift float32) float32", 36)
	a.op("MOVQ", "out+0(FP)", "DI")
	a.op("MOVQ", "x+8(FP)", "SI")
	a.op("MOVQ", "n+16(FP)", "CX")
	a.op("VBROADCASTSS", "shift+24(FP)", z)
	a.zero(x)
	a.sweep(func() {
		a.op("VADDPS", "(SI)", z, y)
		a.exp(y, a.v(3), a.v(4))
		a.op("VMOVUPS", y, "(DI)")
		a.op("VADDPS", y, x, x)
	}, "SI", "DI")
	a.reduce("VADDPS")
	a.op("VMOVSS", "X0", "ret+32(FP)")
	a.ret()

	for _, name := range []string{"multiply", "gate"} {
		a.function(name, "(out, x, y *float32, n int, by float32)", 36)
		a.op("MOVQ", "out+0(FP)", "DI")
		a.op("MOVQ", "x+8(FP)", "SI")
		a.op("MOVQ", "y+16(FP)", "DX")
		a.op("MOVQ", "n+24(FP)", "CX")
		a.op("VBROADCASTSS", "by+32(FP)", z)
		a.sweep(func() {
			a.op("VMULPS", "(SI)", z, x)
			a.op("VMOVUPS", "(DX)", y)
			if name == "gate" {
				a.timesSigmoid(x, y)
			} else {
				a.op("VMULPS", y, x, x)
			}
			a.op("VMOVUPS", x, "(DI)")
		}, "SI", "DX", "DI")
		a.ret()
	}

	a.function("turn", "(x, angles *float32, n int)", 24)
	a.op("MOVQ", "x+0(FP)", "DI")
	a.op("MOVQ", "angles+8(FP)", "SI")
	a.op("MOVQ", "n+16(FP)", "CX")
	a.op("LEAQ", "(CX*4)", "DX")
	a.sweep(func() {
		first, second := a.v(3), a.v(4)
		a.op("VMOVUPS", "(DI)", x)
		a.op("VMOVUPS", "(DI)(DX*1)", y)
		a.op("VMULPS", "(SI)", x, first)
		a.op("VFNMADD231PS", "(SI)(DX*1)", y, first)
		a.op("VMULPS", "(SI)", y, second)
		a.op("VFMADD231PS", "(SI)(DX*1)", x, second)
		a.op("VMOVUPS", first, "(DI)")
		a.op("VMOVUPS", second, "(DI)(DX*1)")
	}, "SI", "DI")
	a.ret()

	a.function("toHalves", "(out *uint16, x *float32, n int)", 24)
	a.op("MOVQ", "out+0(FP)", "DI")
	a.op("MOVQ", "x+8(FP)", "SI")
	a.op("MOVQ", "n+16(FP)", "CX")
	a.sweep(func() {
		a.op("VMOVUPS", "(SI)", x)
		a.op("VMINPS", a.float(largestHalf), x, x)
		a.op("VMAXPS", a.float(-largestHalf), x, x)
		a.op("VCVTPS2PH", "$0", x, "(DI)")
		a.op("ADDQ", imm(a.bytes()/2), "DI")
	}, "SI")
	a.ret()

	a.function("convolve", "(out, x, weights *float32, n, stride int)", 40)
	a.op("MOVQ", "out+0(FP)", "DI")
	a.op("MOVQ", "x+8(FP)", "SI")
	a.op("MOVQ", "weights+16(FP)", "BX")
	a.op("MOVQ", "n+24(FP)", "CX")
	a.op("MOVQ", "stride+32(FP)", "DX")
	a.op("SHLQ", "$2", "DX")
	a.op("LEAQ", "(DX)(DX*2)", "R8")
	a.sweep(func() {
		a.zero(x)
		for _, tap := range []string{"", "(DX*1)", "(DX*2)", "(R8*1)"} {
			a.op("VMOVUPS", "(SI)"+tap, y)
			a.op("VFMADD231PS", "(BX)"+tap, y, x)
		}
		a.timesSigmoid(x, x)
		a.op("VMOVUPS", x, "(DI)")
	}, "SI", "BX", "DI")
	a.ret()
}
