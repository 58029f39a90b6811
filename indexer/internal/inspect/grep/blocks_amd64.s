#include "textflag.h"

// SPREAD fills a vector register with the byte in AX.
#define SPREAD(X) \
	IMULL  $0x01010101, AX; \
	MOVD   AX, X; \
	PSHUFD $0, X, X

// BOTH marks in A which of 16 offsets have both folded bytes.
#define BOTH(at, A, B) \
	MOVOU   at(SI)(CX*1), A; \
	MOVOU   at(DI)(CX*1), B; \
	POR     X2, A; \
	POR     X2, B; \
	PCMPEQB X0, A; \
	PCMPEQB X1, B; \
	PAND    B, A

// func blocksWithout(firsts, seconds []byte, first, second byte) (length int)
TEXT ·blocksWithout(SB), NOSPLIT, $0-64
	MOVQ    firsts_base+0(FP), SI
	MOVQ    seconds_base+24(FP), DI
	MOVQ    firsts_len+8(FP), DX
	ANDQ    $~31, DX
	MOVBLZX first+48(FP), AX
	SPREAD(X0)
	MOVBLZX second+49(FP), AX
	SPREAD(X1)
	MOVL    $0x20, AX
	SPREAD(X2)
	XORQ    CX, CX

next:
	CMPQ     CX, DX
	JAE      done
	PREFETCHT0 2048(SI)(CX*1)
	BOTH(0, X3, X4)
	BOTH(16, X5, X6)
	POR      X5, X3
	PMOVMSKB X3, AX
	TESTL    AX, AX
	JNZ      done
	ADDQ     $32, CX
	JMP      next

done:
	MOVQ CX, length+56(FP)
	RET
