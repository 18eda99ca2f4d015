"""Exact polynomials with bounds. Nothing here knows of instructions."""
