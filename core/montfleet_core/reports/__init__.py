"""Results as programs and people read them."""
