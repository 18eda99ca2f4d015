"""Names the fastest correct kernel, and exports it."""
