"""Disassembles a build, so that a listing is of the very bytes that run, whatever made them."""
