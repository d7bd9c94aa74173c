#include "textflag.h"

// SPREAD fills y with the lowest byte of AX. x is the lower half of y.
#define SPREAD(x, y) \
	VMOVD        AX, x \
	VPBROADCASTB x, y

// MASK stores a bit for each byte of Y0 and Y1 that is in sign, less the first CX.
#define MASK(sign, to) \
	VPCMPEQB  Y0, sign, Y2 \
	VPCMPEQB  Y1, sign, Y3 \
	VPMOVMSKB Y2, AX       \
	VPMOVMSKB Y3, BX       \
	SHLQ      $32, BX      \
	ORQ       BX, AX       \
	SHRQ      CX, AX       \
	MOVQ      AX, to

// func findSignsAVX2(into []signs, text string, separator byte) (hasReturn bool)
TEXT ·findSignsAVX2(SB), NOSPLIT, $0-49
	MOVQ    into_base+0(FP), DI
	MOVQ    text_base+24(FP), SI
	MOVQ    text_len+32(FP), DX  // the bytes from SI on
	MOVBLZX separator+40(FP), AX
	SPREAD(X4, Y4)
	MOVL    $0x22, AX
	SPREAD(X5, Y5)
	MOVL    $0x0d, AX
	SPREAD(X6, Y6)
	VPXOR   Y7, Y7, Y7           // the carriage returns
	XORL    CX, CX               // how far a block overlaps the one before

block:
	VMOVDQU  (SI), Y0
	VMOVDQU  32(SI), Y1
	MASK(Y4, 0(DI))
	MASK(Y5, 8(DI))
	VPCMPEQB Y0, Y6, Y0
	VPCMPEQB Y1, Y6, Y1
	VPOR     Y0, Y7, Y7
	VPOR     Y1, Y7, Y7
	ADDQ     $16, DI
	ADDQ     $64, SI
	SUBQ     $64, DX
	JLE      done
	CMPQ     DX, $64
	JGE      block
	MOVL     $64, CX
	SUBQ     DX, CX
	SUBQ     CX, SI
	JMP      block

done:
	VPTEST Y7, Y7
	SETNE  hasReturn+48(FP)
	VZEROUPPER
	RET
