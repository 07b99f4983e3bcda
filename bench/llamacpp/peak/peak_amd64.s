#include "textflag.h"

#define FOUR(op, x, a, b, c, d) op x, x, a; op x, x, b; op x, x, c; op x, x, d

#define DOT(sum) VPMADDUBSW Y12, Y12, Y13; VPMADDWD Y12, Y13, Y13; VPADDD Y13, sum, sum

// func dotAVX2(rounds int)
TEXT ·dotAVX2(SB), NOSPLIT, $0-8
	MOVQ     rounds+0(FP), CX
	VPCMPEQB Y12, Y12, Y12
	PCALIGN  $64

round:
	DOT(Y0); DOT(Y1); DOT(Y2); DOT(Y3)
	DOT(Y4); DOT(Y5); DOT(Y6); DOT(Y7)
	DOT(Y8); DOT(Y9); DOT(Y10); DOT(Y11)
	DECQ CX
	JNZ  round
	VZEROUPPER
	RET

// func multiplyAVX2(rounds int)
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-8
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

// func dotAVX512(rounds int)
TEXT ·dotAVX512(SB), NOSPLIT, $0-8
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
