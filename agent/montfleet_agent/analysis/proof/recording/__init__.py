"""Follows a call as analysis does, and writes down each operation on an operand."""
