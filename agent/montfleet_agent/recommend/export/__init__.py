"""A kernel as one C file, which needs nothing of montfleet."""
