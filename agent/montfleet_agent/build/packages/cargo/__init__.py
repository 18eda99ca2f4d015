"""A library crate that exports the C entry points."""
