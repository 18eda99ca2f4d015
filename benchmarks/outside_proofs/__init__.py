"""Puts code that others wrote through the prover, as it ships."""
