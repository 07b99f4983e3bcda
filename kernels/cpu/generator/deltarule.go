package main

// deltaRule takes a slab of the state, four vectors of values wide, through a run of tokens. One sweep gives both
// Sᵀk and Sᵀq, and the output follows without the new state:
//
//	u = β (v - decay · Sᵀk)      out = decay · Sᵀq + (k·q) u      S ← decay · S + k uᵀ
func (a *assembler) deltaRule() {
	const width = 4
	a.function("deltaRule", "(args *deltaArgs)", 8)
	a.op("MOVQ", "args+0(FP)", "AX")
	a.op("MOVQ", "deltaArgs_from(AX)", "R8")
	a.op("MOVQ", "deltaArgs_tokens(AX)", "SI")
	a.op("MOVQ", "deltaArgs_count(AX)", "R9")
	a.op("MOVQ", "deltaArgs_updates(AX)", "R10")
	a.op("MOVQ", "deltaArgs_column(AX)", "R11")
	key, query, s, decay := a.v(8), a.v(9), a.v(10), a.v(11)
	sweep := func(name string, body func()) {
		a.op("MOVQ", "R8", "BX")
		a.op("XORQ", "CX", "CX")
		a.op("PCALIGN", "$32")
		a.label(name)
		a.op("VBROADCASTSS", "deltaToken_k(SI)(CX*4)", key)
		body()
		a.op("ADDQ", imm(width*a.bytes()), "BX")
		a.op("INCQ", "CX")
		a.op("CMPQ", "CX", "$const_deltaSize")
		a.op("JLT", name)
	}
	field := func(name string, i int) string {
		return "(deltaToken_" + name + "+" + imm(i * a.bytes())[1:] + ")(SI)(R11*4)"
	}
	a.loop("token", "R9", 1, func() {
		for i := range 2 * width {
			a.zero(a.v(i))
		}
		sweep("read", func() {
			a.op("VBROADCASTSS", "deltaToken_q(SI)(CX*4)", query)
			for i := range width {
				a.op("VMOVUPS", at(i*a.bytes(), "BX"), s)
				a.op("VFMADD231PS", s, key, a.v(i))
				a.op("VFMADD231PS", s, query, a.v(width+i))
			}
		})
		beta, overlap := a.v(12), a.v(13)
		a.op("VBROADCASTSS", "deltaToken_decay(SI)", decay)
		a.op("VBROADCASTSS", "deltaToken_beta(SI)", beta)
		a.op("VBROADCASTSS", "deltaToken_overlap(SI)", overlap)
		for i := range width {
			u, out := a.v(i), a.v(width+i)
			a.op("VFNMADD213PS", field("v", i), decay, u)
			a.op("VMULPS", beta, u, u)
			a.op("VMULPS", decay, out, out)
			a.op("VFMADD231PS", overlap, u, out)
			a.op("VMOVUPS", out, field("v", i))
		}
		a.op("DECQ", "R10")
		a.op("JMI", "done")
		a.op("MOVQ", "deltaArgs_to(AX)", "DI")
		sweep("update", func() {
			for i := range width {
				a.op("VMULPS", at(i*a.bytes(), "BX"), decay, s)
				a.op("VFMADD231PS", key, a.v(i), s)
				a.op("VMOVUPS", s, at(i*a.bytes(), "DI"))
			}
			a.op("ADDQ", imm(width*a.bytes()), "DI")
		})
		a.op("MOVQ", "deltaArgs_to(AX)", "R8")
		a.op("ADDQ", "$deltaToken__size", "SI")
	})
	a.label("done")
	a.ret()
}
