package main

import (
	"fmt"
	"math"
)

// neon writes the routines for arm64 with the dot-product extension. Its vectors are pairs of registers, so that the
// memory layouts are those of AVX2.
type neon struct{ assembler }

func (a *neon) routines() {
	for rows := 1; rows <= tileRows; rows++ {
		a.product(rows)
		a.halfProduct(rows)
	}
	a.deltaRule()
	a.elementwise()
	a.rotate()
	a.pack()
}

// instruction is one that Go's assembler lacks. Its text is in Arm's syntax, destination first.
type instruction struct {
	bits uint32
	text string
}

func unary(bits uint32, name string) instruction {
	return instruction{bits, name + " v%d.4s, v%d.4s"}
}

func binary(bits uint32, name string) instruction {
	return instruction{bits, name + " v%d.4s, v%d.4s, v%d.4s"}
}

var (
	fadd   = binary(0x4e20d400, "fadd")
	fsub   = binary(0x4ea0d400, "fsub")
	fmul   = binary(0x6e20dc00, "fmul")
	fdiv   = binary(0x6e20fc00, "fdiv")
	fmla   = binary(0x4e20cc00, "fmla")
	fmls   = binary(0x4ea0cc00, "fmls")
	fmax   = binary(0x4e20f400, "fmax")
	fmaxnm = binary(0x4e20c400, "fmaxnm")
	fminnm = binary(0x4ea0c400, "fminnm")
	faddp  = binary(0x6e20d400, "faddp")
	fmaxp  = binary(0x6e20f400, "fmaxp")

	fabs   = unary(0x4ea0f800, "fabs")
	fneg   = unary(0x6ea0f800, "fneg")
	fsqrt  = unary(0x6ea1f800, "fsqrt")
	scvtf  = unary(0x4e21d800, "scvtf")
	fcvtns = unary(0x4e21a800, "fcvtns")

	fcvtl  = instruction{0x0e217800, "fcvtl v%d.4s, v%d.4h"}
	fcvtl2 = instruction{0x4e217800, "fcvtl2 v%d.4s, v%d.8h"}
	fcvtn  = instruction{0x0e216800, "fcvtn v%d.4h, v%d.4s"}
	fcvtn2 = instruction{0x4e216800, "fcvtn2 v%d.8h, v%d.4s"}

	// These take the first lane of their last operand.
	fmulByFirst = instruction{0x4f809000, "fmul v%d.4s, v%d.4s, v%d.s[0]"}
	fmlaByFirst = instruction{0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s[0]"}
	fmlsByFirst = instruction{0x4f805000, "fmls v%d.4s, v%d.4s, v%d.s[0]"}
	sdotByFirst = instruction{0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b[0]"}
)

// do encodes an instruction on registers, destination first.
func (a *neon) do(in instruction, registers ...int) {
	var numbers []any
	for i, r := range registers {
		in.bits |= uint32(r) << []int{0, 5, 16}[i]
		numbers = append(numbers, r)
	}
	a.op("WORD", fmt.Sprintf("$0x%08x // %s", in.bits, fmt.Sprintf(in.text, numbers...)))
}

// These name a register as one number, as four words, and as sixteen bytes.
func scalar(r int) string  { return fmt.Sprint("F", r) }
func asWords(r int) string { return fmt.Sprintf("V%d.S4", r) }
func asBytes(r int) string { return fmt.Sprintf("V%d.B16", r) }

// load and store move an even count of registers, from first on.
func (a *neon) load(first, count, offset int, base string) {
	for i := 0; i < count; i += 2 {
		a.op("FLDPQ", at(offset+16*i, base), fmt.Sprintf("(F%d, F%d)", first+i, first+i+1))
	}
}

func (a *neon) store(first, count, offset int, base string) {
	for i := 0; i < count; i += 2 {
		a.op("FSTPQ", fmt.Sprintf("(F%d, F%d)", first+i, first+i+1), at(offset+16*i, base))
	}
}

func (a *neon) zero(first, count int) {
	for i := range count {
		a.op("VMOVI", "$0", asBytes(first+i))
	}
}

func (a *neon) move(to, from int) { a.op("VMOV", asBytes(from), asBytes(to)) }

// constant fills a register, spoiling R20.
func (a *neon) constant(r int, x float32) {
	a.op("MOVW", imm(int(math.Float32bits(x))), "R20")
	a.op("VDUP", "R20", asWords(r))
}

// arguments loads a routine's first arguments, of eight bytes each, into R0, R1 and so on.
func (a *neon) arguments(names ...string) {
	for i, name := range names {
		a.op("MOVD", fmt.Sprintf("%s+%d(FP)", name, 8*i), fmt.Sprint("R", i))
	}
}

func (a *neon) advance(bytes int, pointers ...string) {
	for _, pointer := range pointers {
		a.op("ADD", imm(bytes), pointer)
	}
}

func (a *neon) loop(name, counter string, step int, body func()) {
	a.label(name)
	body()
	a.op("SUBS", imm(step), counter)
	a.op("BGT", name)
}

// reduce folds registers 0 and 1 into the first lane of 0.
func (a *neon) reduce(pairwise instruction) {
	a.do(pairwise, 0, 0, 1)
	a.do(pairwise, 0, 0, 0)
	a.do(pairwise, 0, 0, 0)
}

// spread copies a register's first lane to the others.
func (a *neon) spread(r int) { a.op("VDUP", fmt.Sprintf("V%d.S[0]", r), asWords(r)) }
