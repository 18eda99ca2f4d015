"""Our fastest kernels against the fastest libraries, beside the multiplier's limit."""
