#include "textflag.h"

#define FOUR(op, x, a, b, c, d) op x, x, a; op x, x, b; op x, x, c; op x, x, d

// func avx2(rounds int)
TEXT ·avx2(SB), NOSPLIT, $0-8
	MOVQ     rounds+0(FP), CX
	VPCMPEQB Y12, Y12, Y12
	PCALIGN  $64

round:
	FOUR(VPMADDUBSW, Y12, Y0, Y1, Y2, Y3)
	FOUR(VPMADDUBSW, Y12, Y4, Y5, Y6, Y7)
	FOUR(VPMADDUBSW, Y12, Y8, Y9, Y10, Y11)
	DECQ CX
	JNZ  round
	VZEROUPPER
	RET

// func avx512(rounds int)
TEXT ·avx512(SB), NOSPLIT, $0-8
	MOVQ       rounds+0(FP), CX
	VPTERNLOGD $0xff, Z12, Z12, Z12
	PCALIGN    $64

round:
	FOUR(VPDPBUSD, Z12, Z0, Z1, Z2, Z3)
	FOUR(VPDPBUSD, Z12, Z4, Z5, Z6, Z7)
	FOUR(VPDPBUSD, Z12, Z8, Z9, Z10, Z11)
	DECQ CX
	JNZ  round
	VZEROUPPER
	RET
