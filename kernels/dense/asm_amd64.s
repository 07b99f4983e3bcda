#include "textflag.h"
#include "go_asm.h"

// A tile's rows, each with its value of a and its two vectors of sums.
#define ROWS1(do) do((SI), Y0, Y1)
#define ROWS2(do) ROWS1(do); do((SI)(DX*1), Y2, Y3)
#define ROWS4(do) ROWS2(do); do((SI)(DX*2), Y4, Y5); do((SI)(R10*1), Y6, Y7)
#define ROWS6(do) ROWS4(do); do((SI)(DX*4), Y8, Y9); do((SI)(R11*1), Y10, Y11)

#define LOAD(a, left, right) VMOVUPS (DI), left; VMOVUPS 32(DI), right; ADDQ tileArgs_cStride(AX), DI
#define STORE(a, left, right) VMOVUPS left, (DI); VMOVUPS right, 32(DI); ADDQ tileArgs_cStride(AX), DI
#define TERM(a, left, right) VBROADCASTSS a, Y14; VFMADD231PS Y12, Y14, left; VFMADD231PS Y13, Y14, right

// TILES goes along a tile's rows, a panel at a time. R8 is the panel's column.
#define TILES(rows) \
	MOVQ tileArgs_rowStep(AX), DX;   \
	LEAQ (DX)(DX*2), R10;            \
	LEAQ (DX)(DX*4), R11;            \
	MOVQ tileArgs_termStep(AX), R9;  \
	MOVQ tileArgs_bStride(AX), R12;  \
	XORQ R8, R8;                     \
panel:                               \
	MOVQ tileArgs_c(AX), DI;         \
	LEAQ (DI)(R8*4), DI;             \
	MOVQ DI, R13;                    \
	rows(LOAD);                      \
	MOVQ tileArgs_a(AX), SI;         \
	MOVQ tileArgs_b(AX), BX;         \
	LEAQ (BX)(R8*4), BX;             \
	MOVQ tileArgs_terms(AX), CX;     \
term:                                \
	VMOVUPS (BX), Y12;               \
	VMOVUPS 32(BX), Y13;             \
	rows(TERM);                      \
	ADDQ R9, SI;                     \
	ADDQ R12, BX;                    \
	DECQ CX;                         \
	JNZ  term;                       \
	MOVQ R13, DI;                    \
	rows(STORE);                     \
	ADDQ $const_panelCols, R8;       \
	CMPQ R8, tileArgs_cols(AX);      \
	JLT  panel;                      \
	VZEROUPPER

TEXT ·addTiles6(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), AX
	TILES(ROWS6)
	RET

TEXT ·addTiles4(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), AX
	TILES(ROWS4)
	RET

TEXT ·addTiles2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), AX
	TILES(ROWS2)
	RET

TEXT ·addTiles1(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), AX
	TILES(ROWS1)
	RET

#define ZERO(a, b, c) VXORPS a, a, a; VXORPS b, b, b; VXORPS c, c, c
#define COLUMN(b, first, second, third) VMOVUPS b, Y15; VFMADD231PS Y12, Y15, first; VFMADD231PS Y13, Y15, second; VFMADD231PS Y14, Y15, third

// FOLD adds the totals of four vectors to a row of c.
#define FOLD(row, a, b, c, d, low) \
	VHADDPS      b, a, a;                    \
	VHADDPS      d, c, c;                    \
	VHADDPS      c, a, a;                    \
	VEXTRACTF128 $1, a, X15;                 \
	VADDPS       X15, low, low;              \
	MOVQ         (dotArgs_c+8*row)(AX), DI;  \
	VADDPS       (DI)(R8*4), low, low;       \
	VMOVUPS      low, (DI)(R8*4)

TEXT ·addDotTiles(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), AX
	MOVQ (dotArgs_a+0)(AX), R9
	MOVQ (dotArgs_a+8)(AX), R10
	MOVQ (dotArgs_a+16)(AX), R11
	MOVQ dotArgs_b(AX), R13
	MOVQ dotArgs_bStride(AX), DX
	LEAQ (DX)(DX*2), R12
	XORQ R8, R8

tile:
	ZERO(Y0, Y1, Y2)
	ZERO(Y3, Y4, Y5)
	ZERO(Y6, Y7, Y8)
	ZERO(Y9, Y10, Y11)
	MOVQ R13, BX
	XORQ CX, CX

terms:
	VMOVUPS (R9)(CX*4), Y12
	VMOVUPS (R10)(CX*4), Y13
	VMOVUPS (R11)(CX*4), Y14
	COLUMN((BX), Y0, Y4, Y8)
	COLUMN((BX)(DX*1), Y1, Y5, Y9)
	COLUMN((BX)(DX*2), Y2, Y6, Y10)
	COLUMN((BX)(R12*1), Y3, Y7, Y11)
	ADDQ    $32, BX
	ADDQ    $8, CX
	CMPQ    CX, dotArgs_terms(AX)
	JLT     terms
	FOLD(0, Y0, Y1, Y2, Y3, X0)
	FOLD(1, Y4, Y5, Y6, Y7, X4)
	FOLD(2, Y8, Y9, Y10, Y11, X8)
	LEAQ    (R13)(DX*4), R13
	ADDQ    $const_dotCols, R8
	CMPQ    R8, dotArgs_cols(AX)
	JLT     tile
	VZEROUPPER
	RET

// The loops below count AX up to CX.
#define NEXT(label) ADDQ $8, AX; CMPQ AX, CX; JLT label
#define TOTAL VEXTRACTF128 $1, Y0, X1; VADDPS X1, X0, X0; VHADDPS X0, X0, X0; VHADDPS X0, X0, X0

TEXT ·dot(SB), NOSPLIT, $0-28
	MOVQ   x+0(FP), SI
	MOVQ   y+8(FP), DX
	MOVQ   n+16(FP), CX
	XORQ   AX, AX
	VXORPS Y0, Y0, Y0

next:
	VMOVUPS (SI)(AX*4), Y1
	VMULPS  (DX)(AX*4), Y1, Y1
	VADDPS  Y1, Y0, Y0
	NEXT(next)
	TOTAL
	VMOVSS  X0, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·addScaled(SB), NOSPLIT, $0-28
	MOVQ         y+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS by+24(FP), Y1
	XORQ         AX, AX

next:
	VMOVUPS     (DI)(AX*4), Y0
	VFMADD231PS (SI)(AX*4), Y1, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	NEXT(next)
	VZEROUPPER
	RET

TEXT ·multiply(SB), NOSPLIT, $0-36
	MOVQ         out+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         y+16(FP), DX
	MOVQ         n+24(FP), CX
	VBROADCASTSS by+32(FP), Y1
	XORQ         AX, AX

next:
	VMULPS  (SI)(AX*4), Y1, Y0
	VMULPS  (DX)(AX*4), Y0, Y0
	VMOVUPS Y0, (DI)(AX*4)
	NEXT(next)
	VZEROUPPER
	RET

TEXT ·scale(SB), NOSPLIT, $0-28
	MOVQ         out+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS by+24(FP), Y1
	XORQ         AX, AX

next:
	VMULPS  (SI)(AX*4), Y1, Y0
	VMOVUPS Y0, (DI)(AX*4)
	NEXT(next)
	VZEROUPPER
	RET

#define SPREAD(bits, register) MOVL $bits, R8; VMOVD R8, X3; VPBROADCASTD X3, register

// In order: -40, 40, 1.5·2²³+127, log₂e, ln 2, 1/120, 1/24, 1/6, 1/2 and 1.
#define EXP_CONSTANTS \
	SPREAD(0xc2200000, Y6);  \
	SPREAD(0x42200000, Y7);  \
	SPREAD(0x4b40007f, Y8);  \
	SPREAD(0x3fb8aa3b, Y9);  \
	SPREAD(0x3f317218, Y10); \
	SPREAD(0x3c088889, Y11); \
	SPREAD(0x3d2aaaab, Y12); \
	SPREAD(0x3e2aaaab, Y13); \
	SPREAD(0x3f000000, Y14); \
	SPREAD(0x3f800000, Y15)

// EXP replaces Y1, held within ±40, by 2ⁿ · eʳ. It spoils Y2 and Y3.
#define EXP \
	VMAXPS       Y1, Y6, Y1;  \
	VMINPS       Y1, Y7, Y1;  \
	VMOVUPS      Y8, Y2;      \
	VFMADD231PS  Y9, Y1, Y2;  \
	VSUBPS       Y8, Y2, Y3;  \
	VFNMADD231PS Y10, Y3, Y1; \
	VMOVUPS      Y11, Y3;     \
	VFMADD213PS  Y12, Y1, Y3; \
	VFMADD213PS  Y13, Y1, Y3; \
	VFMADD213PS  Y14, Y1, Y3; \
	VFMADD213PS  Y15, Y1, Y3; \
	VFMADD213PS  Y15, Y1, Y3; \
	VPSLLD       $23, Y2, Y2; \
	VMULPS       Y2, Y3, Y1

TEXT ·expSum(SB), NOSPLIT, $0-28
	MOVQ         x+0(FP), SI
	MOVQ         n+8(FP), CX
	VBROADCASTSS shift+16(FP), Y4
	EXP_CONSTANTS
	XORQ         AX, AX
	VXORPS       Y0, Y0, Y0

next:
	VADDPS  (SI)(AX*4), Y4, Y1
	EXP
	VMOVUPS Y1, (SI)(AX*4)
	VADDPS  Y1, Y0, Y0
	NEXT(next)
	TOTAL
	VMOVSS  X0, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·swiGLU(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ gate+8(FP), SI
	MOVQ up+16(FP), DX
	MOVQ n+24(FP), CX
	EXP_CONSTANTS
	XORQ AX, AX

next:
	VMOVUPS      (SI)(AX*4), Y0
	VMOVUPS      (DX)(AX*4), Y4
	VXORPS       Y1, Y1, Y1
	VSUBPS       Y0, Y1, Y1
	EXP
	VADDPS       Y15, Y1, Y1
	VDIVPS       Y1, Y15, Y1    // the sigmoid
	VMULPS       Y1, Y0, Y0     // silu
	VMOVUPS      Y0, (DX)(AX*4)
	VMULPS       Y4, Y0, Y2
	VMOVUPS      Y2, (DI)(AX*4)
	VADDPS       Y0, Y1, Y2
	VFNMADD231PS Y0, Y1, Y2
	VMULPS       Y4, Y2, Y2
	VMOVUPS      Y2, (SI)(AX*4)
	NEXT(next)
	VZEROUPPER
	RET
