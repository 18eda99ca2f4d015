"""Follows a build's machine code, for what no test can show. docs/proofs.md says what that covers."""
