"""This machine's own CPU."""
