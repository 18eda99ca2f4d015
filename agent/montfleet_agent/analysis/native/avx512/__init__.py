"""AVX-512, for which Ghidra has wrong addresses, masks and widths. iced reads it instead."""
