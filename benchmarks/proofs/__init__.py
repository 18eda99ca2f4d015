"""Tries to catch the prover in a false proof."""
