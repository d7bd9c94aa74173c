#include "textflag.h"

// MASK sets AX to a bit for each byte of X0 to X3 that is the byte in AX.
#define MASK \
	IMULL    $0x01010101, AX \
	MOVL     AX, X4          \
	PSHUFD   $0, X4, X4      \
	MOVO     X4, X5          \
	MOVO     X4, X6          \
	MOVO     X4, X7          \
	PCMPEQB  X0, X4          \
	PCMPEQB  X1, X5          \
	PCMPEQB  X2, X6          \
	PCMPEQB  X3, X7          \
	PMOVMSKB X4, AX          \
	PMOVMSKB X5, BX          \
	PMOVMSKB X6, CX          \
	PMOVMSKB X7, DX          \
	SHLQ     $16, BX         \
	SHLQ     $32, CX         \
	SHLQ     $48, DX         \
	ORQ      BX, AX          \
	ORQ      DX, CX          \
	ORQ      CX, AX

// func signs(block *[64]byte, separator byte) (separators, quotes, returns uint64)
TEXT ·signs(SB), NOSPLIT, $0-40
	MOVQ    block+0(FP), SI
	MOVOU   0(SI), X0
	MOVOU   16(SI), X1
	MOVOU   32(SI), X2
	MOVOU   48(SI), X3
	MOVBLZX separator+8(FP), AX
	MASK
	MOVQ    AX, separators+16(FP)
	MOVL    $0x22, AX
	MASK
	MOVQ    AX, quotes+24(FP)
	MOVL    $0x0d, AX
	MASK
	MOVQ    AX, returns+32(FP)
	RET
