"""The files that a kernel's `[[generate]]` steps make."""

import posixpath

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.manifest import Generator, Manifest


def output_path(folder: str, step: Generator) -> str:
    return posixpath.normpath(f"{folder}/{step.output}")


def with_outputs(sources: Bundle, folder: str, manifest: Manifest) -> Bundle:
    """Each output is an empty file until a build fills it. So a committed copy of one is never read."""
    if not manifest.generate:
        return sources
    return Bundle({**sources.files, **{output_path(folder, step): b"" for step in manifest.generate}})
