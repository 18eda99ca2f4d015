TEXT ·variables(SB), 0, $0-16
	MOVQ $runtime·noptrdata(SB), AX
	MOVQ AX, start+0(FP)
	MOVQ $runtime·enoptrbss(SB), AX
	MOVQ AX, end+8(FP)
	RET
