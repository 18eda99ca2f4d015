"""Searches for a faster order of a proved build's instructions, on the CPU at hand."""
