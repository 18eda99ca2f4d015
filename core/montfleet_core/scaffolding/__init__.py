"""Makes a first kernel, or sets a repository up, from templates."""
