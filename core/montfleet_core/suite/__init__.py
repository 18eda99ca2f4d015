"""What users write: manifests, formulas, fields and sources, from a folder or from git."""
