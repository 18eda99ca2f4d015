"""The tables of this layer."""
