"""`recommend`: names the fastest correct kernel, and exports it."""
