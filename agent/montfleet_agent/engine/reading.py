"""Reads a suite only if it has changed since it was last read."""

import pickle
import sys
from collections.abc import Collection

import pydantic

from montfleet_agent.cache import Cache, digest
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.outline import reader_version


def read_suite(bundle: Bundle, origin: str, only: Collection[str] = ()) -> Suite:
    """As `Suite.read`. Each origin has one entry in the cache, so that a day of edits pushes no builds out of it."""
    if only:
        return Suite.read(bundle, origin, only)  # A few kernels are read sooner than all are recalled.
    cache, key = Cache(), f"suite/{digest(repr(origin))}"
    stamp = digest(reader_version(), sys.version, pydantic.VERSION, bundle.digest).encode()
    if (known := cache.get(key)) and known.startswith(stamp):
        suite: Suite = pickle.loads(known.removeprefix(stamp))
        return suite
    suite = Suite.read(bundle, origin)
    cache.put(key, stamp + pickle.dumps(suite))
    return suite
