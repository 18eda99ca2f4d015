"""x86-64, AArch64 and ARMv7, through Ghidra's p-code."""
