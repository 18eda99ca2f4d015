"""Real projects, judged in place. `make examples` runs them."""
