#include "textflag.h"
#include "go_asm.h"

// Go's assembler lacks these. They take register numbers in its order, and act on four lanes: d = n op m.
#define ENCODE(bits, m, n, d) WORD $(bits | (m)<<16 | (n)<<5 | (d))
#define PLUS(m, n, d) ENCODE(0x4e20d400, m, n, d)
#define MINUS(m, n, d) ENCODE(0x4ea0d400, m, n, d)
#define TIMES(m, n, d) ENCODE(0x6e20dc00, m, n, d)
#define OVER(m, n, d) ENCODE(0x6e20fc00, m, n, d)
#define LARGER(m, n, d) ENCODE(0x4e20f400, m, n, d)
#define SMALLER(m, n, d) ENCODE(0x4ea0f400, m, n, d)
#define NEGATE(n, d) ENCODE(0x6ea0f800, 0, n, d)

// PAIRS sums neighbouring lanes, those of n and then those of m.
#define PAIRS(m, n, d) ENCODE(0x6e20d400, m, n, d)

// A tile's rows, each with its place in a, a register for that value, and its four vectors of sums.
#define ROWS1(do) do(R10, V28, V0, V1, V2, V3)
#define ROWS2(do) ROWS1(do); do(R11, V29, V4, V5, V6, V7)
#define ROWS4(do) ROWS2(do); do(R12, V30, V8, V9, V10, V11); do(R13, V31, V12, V13, V14, V15)
#define ROWS6(do) ROWS4(do); do(R14, V28, V16, V17, V18, V19); do(R15, V29, V20, V21, V22, V23)

#define LOAD(a, x, p, q, r, s) VLD1 (R16), [p.S4, q.S4, r.S4, s.S4]; ADD R7, R16; MOVD R17, a; ADD R4, R17
#define STORE(a, x, p, q, r, s) VST1 [p.S4, q.S4, r.S4, s.S4], (R16); ADD R7, R16
#define TERM(a, x, p, q, r, s) \
	VLD1R (a), [x.S4];        \
	ADD   R5, a;              \
	VFMLA V24.S4, x.S4, p.S4; \
	VFMLA V25.S4, x.S4, q.S4; \
	VFMLA V26.S4, x.S4, r.S4; \
	VFMLA V27.S4, x.S4, s.S4

// TILES goes along a tile's rows, a panel at a time. R2 and R3 are the panel's start in b and c.
#define TILES(rows) \
	MOVD tileArgs_b(R0), R2;                      \
	MOVD tileArgs_c(R0), R3;                      \
	MOVD tileArgs_rowStep(R0), R4;                \
	MOVD tileArgs_termStep(R0), R5;               \
	MOVD tileArgs_bStride(R0), R6;                \
	MOVD tileArgs_cStride(R0), R7;                \
	MOVD tileArgs_cols(R0), R8;                   \
panel:                                            \
	MOVD R3, R16;                                 \
	MOVD tileArgs_a(R0), R17;                     \
	rows(LOAD);                                   \
	MOVD R2, R1;                                  \
	MOVD tileArgs_terms(R0), R9;                  \
term:                                             \
	VLD1 (R1), [V24.S4, V25.S4, V26.S4, V27.S4];  \
	ADD  R6, R1;                                  \
	rows(TERM);                                   \
	SUBS $1, R9;                                  \
	BGT  term;                                    \
	MOVD R3, R16;                                 \
	rows(STORE);                                  \
	ADD  $(4*const_panelCols), R2;                \
	ADD  $(4*const_panelCols), R3;                \
	SUBS $const_panelCols, R8;                    \
	BGT  panel

TEXT ·addTiles6(SB), NOSPLIT, $0-8
	MOVD args+0(FP), R0
	TILES(ROWS6)
	RET

TEXT ·addTiles4(SB), NOSPLIT, $0-8
	MOVD args+0(FP), R0
	TILES(ROWS4)
	RET

TEXT ·addTiles2(SB), NOSPLIT, $0-8
	MOVD args+0(FP), R0
	TILES(ROWS2)
	RET

TEXT ·addTiles1(SB), NOSPLIT, $0-8
	MOVD args+0(FP), R0
	TILES(ROWS1)
	RET

#define ZERO(a, b) VMOVI $0, a.B16; VMOVI $0, b.B16

// NEXT loads eight values and moves past them, and PUT stores them.
#define NEXT(from, low, high) VLD1.P 32(from), [low.S4, high.S4]
#define PUT(low, high, to) VST1.P [low.S4, high.S4], 32(to)

#define COLUMN(b, first, second, third) \
	NEXT(b, V22, V23);               \
	VFMLA V16.S4, V22.S4, first.S4;  \
	VFMLA V18.S4, V22.S4, second.S4; \
	VFMLA V20.S4, V22.S4, third.S4;  \
	VFMLA V17.S4, V23.S4, first.S4;  \
	VFMLA V19.S4, V23.S4, second.S4; \
	VFMLA V21.S4, V23.S4, third.S4

// FOLD adds the totals of four vectors, from number a on, to a row of c.
#define FOLD(c, a) \
	PAIRS(a+1, a, 16);   \
	PAIRS(a+3, a+2, 17); \
	PAIRS(17, 16, 16);   \
	VLD1 (c), [V17.S4];  \
	PLUS(17, 16, 16);    \
	VST1.P [V16.S4], 16(c)

TEXT ·addDotTiles(SB), NOSPLIT, $0-8
	MOVD args+0(FP), R0
	LDP  dotArgs_c(R0), (R1, R2)
	MOVD (dotArgs_c+16)(R0), R3
	MOVD dotArgs_b(R0), R4
	MOVD dotArgs_bStride(R0), R5
	MOVD dotArgs_cols(R0), R6

tile:
	ZERO(V0, V1)
	ZERO(V2, V3)
	ZERO(V4, V5)
	ZERO(V6, V7)
	ZERO(V8, V9)
	ZERO(V10, V11)
	LDP  dotArgs_a(R0), (R7, R8)
	MOVD (dotArgs_a+16)(R0), R9
	MOVD R4, R10
	ADD  R5, R10, R11
	ADD  R5, R11, R12
	ADD  R5, R12, R13
	ADD  R5, R13, R4
	MOVD dotArgs_terms(R0), R14

terms:
	NEXT(R7, V16, V17)
	NEXT(R8, V18, V19)
	NEXT(R9, V20, V21)
	COLUMN(R10, V0, V4, V8)
	COLUMN(R11, V1, V5, V9)
	COLUMN(R12, V2, V6, V10)
	COLUMN(R13, V3, V7, V11)
	SUBS $8, R14
	BGT  terms
	FOLD(R1, 0)
	FOLD(R2, 4)
	FOLD(R3, 8)
	SUBS $const_dotCols, R6
	BGT  tile
	RET

// The loops below count R3 down.
#define AGAIN(label) SUBS $8, R3; BGT label
#define TOTAL PAIRS(1, 0, 0); PAIRS(0, 0, 0); PAIRS(0, 0, 0)

TEXT ·dot(SB), NOSPLIT, $0-28
	MOVD x+0(FP), R1
	MOVD y+8(FP), R2
	MOVD n+16(FP), R3
	ZERO(V0, V1)

next:
	NEXT(R1, V2, V3)
	NEXT(R2, V4, V5)
	VFMLA V2.S4, V4.S4, V0.S4
	VFMLA V3.S4, V5.S4, V1.S4
	AGAIN(next)
	TOTAL
	FMOVS F0, ret+24(FP)
	RET

TEXT ·addScaled(SB), NOSPLIT, $0-28
	MOVD  y+0(FP), R0
	MOVD  x+8(FP), R1
	MOVD  n+16(FP), R3
	FMOVS by+24(FP), F6
	VDUP  V6.S[0], V6.S4

next:
	VLD1  (R0), [V0.S4, V1.S4]
	NEXT(R1, V2, V3)
	VFMLA V2.S4, V6.S4, V0.S4
	VFMLA V3.S4, V6.S4, V1.S4
	PUT(V0, V1, R0)
	AGAIN(next)
	RET

TEXT ·multiply(SB), NOSPLIT, $0-36
	MOVD  out+0(FP), R0
	MOVD  x+8(FP), R1
	MOVD  y+16(FP), R2
	MOVD  n+24(FP), R3
	FMOVS by+32(FP), F6
	VDUP  V6.S[0], V6.S4

next:
	NEXT(R1, V0, V1)
	NEXT(R2, V2, V3)
	TIMES(6, 0, 0)
	TIMES(6, 1, 1)
	TIMES(2, 0, 0)
	TIMES(3, 1, 1)
	PUT(V0, V1, R0)
	AGAIN(next)
	RET

TEXT ·scale(SB), NOSPLIT, $0-28
	MOVD  out+0(FP), R0
	MOVD  x+8(FP), R1
	MOVD  n+16(FP), R3
	FMOVS by+24(FP), F6
	VDUP  V6.S[0], V6.S4

next:
	NEXT(R1, V0, V1)
	TIMES(6, 0, 0)
	TIMES(6, 1, 1)
	PUT(V0, V1, R0)
	AGAIN(next)
	RET

#define SPREAD(bits, register) MOVW $bits, R4; VDUP R4, register.S4

// In order: -40, 40, 1.5·2²³+127, log₂e, ln 2, 1/120, 1/24, 1/6, 1/2 and 1.
#define EXP_CONSTANTS \
	SPREAD(0xc2200000, V22); \
	SPREAD(0x42200000, V23); \
	SPREAD(0x4b40007f, V24); \
	SPREAD(0x3fb8aa3b, V25); \
	SPREAD(0x3f317218, V26); \
	SPREAD(0x3c088889, V27); \
	SPREAD(0x3d2aaaab, V28); \
	SPREAD(0x3e2aaaab, V29); \
	SPREAD(0x3f000000, V30); \
	SPREAD(0x3f800000, V31)

#define HORNER(sum, term, next) VMOV term.B16, next.B16; VFMLA V16.S4, sum.S4, next.S4

// EXP sets vector number d to the exponential of V16, held within ±40, as 2ⁿ · eʳ. It spoils V16 to V19.
#define EXP(d) \
	LARGER(22, 16, 16);           \
	SMALLER(23, 16, 16);          \
	VMOV  V24.B16, V17.B16;       \
	VFMLA V25.S4, V16.S4, V17.S4; \
	MINUS(24, 17, 18);            \
	VFMLS V26.S4, V18.S4, V16.S4; \
	HORNER(V27, V28, V18);        \
	HORNER(V18, V29, V19);        \
	HORNER(V19, V30, V18);        \
	HORNER(V18, V31, V19);        \
	HORNER(V19, V31, V18);        \
	VSHL  $23, V17.S4, V17.S4;    \
	TIMES(17, 18, d)

TEXT ·expSum(SB), NOSPLIT, $0-28
	MOVD  x+0(FP), R0
	MOVD  n+8(FP), R3
	FMOVS shift+16(FP), F6
	VDUP  V6.S[0], V6.S4
	EXP_CONSTANTS
	ZERO(V0, V1)

next:
	VLD1  (R0), [V2.S4, V3.S4]
	PLUS(6, 2, 16)
	EXP(2)
	PLUS(6, 3, 16)
	EXP(3)
	PUT(V2, V3, R0)
	PLUS(2, 0, 0)
	PLUS(3, 1, 1)
	AGAIN(next)
	TOTAL
	FMOVS F0, ret+24(FP)
	RET

// swiGLU takes four values at a time.
TEXT ·swiGLU(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD gate+8(FP), R1
	MOVD up+16(FP), R2
	MOVD n+24(FP), R3
	EXP_CONSTANTS

next:
	VLD1   (R1), [V0.S4]
	VLD1   (R2), [V4.S4]
	NEGATE(0, 16)
	EXP(1)
	PLUS(31, 1, 1)
	OVER(1, 31, 1)             // the sigmoid
	TIMES(1, 0, 0)             // silu
	VST1.P [V0.S4], 16(R2)
	TIMES(4, 0, 2)
	VST1.P [V2.S4], 16(R0)
	PLUS(0, 1, 2)
	VFMLS  V0.S4, V1.S4, V2.S4
	TIMES(4, 2, 2)
	VST1.P [V2.S4], 16(R1)
	SUBS   $4, R3
	BGT    next
	RET
