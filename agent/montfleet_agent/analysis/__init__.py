"""Follows a build's machine code, for what no test can show. docs/analysis.md says what that covers."""
