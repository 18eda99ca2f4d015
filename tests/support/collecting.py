"""A plugin, loaded before any conftest.py: no garbage is looked for until the tests and the product are imported."""

import gc

gc.disable()


def pytest_collection_finish():
    """The modules live as long as the run, and the tests make little garbage that only the collector can free."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
