"""Proves that a build multiplies, from its machine code alone. docs/proofs.md has the method."""
