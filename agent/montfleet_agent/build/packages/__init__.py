"""Kernels that Cargo or Go builds. Their dependencies are fetched first, and all else runs in the sandbox."""
