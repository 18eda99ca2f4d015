"""A Go package, linked without Go's runtime, so that it is gated, proved and timed as any other build is."""
