"""Fills a database with a made-up history."""

from itertools import product
from pathlib import Path

import psycopg

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Workload
from montfleet_core.suite.fields import HEADLINE_FIELDS

KERNELS = [f"kernel-{number:02}" for number in range(25)]
_SOURCE = Path(__file__).parents[2] / "tests/fixtures/kernels/sound/kernel.c"


def fill(url: str, devices: int, commits: int) -> None:
    """With 100 cases. `commits` is a multiple of 50, so that the last commit changes every kernel."""
    bundle = _bundle()
    cases = product(enumerate(KERNELS), HEADLINE_FIELDS, Workload)
    with psycopg.connect(url, autocommit=True) as connection:
        with connection.transaction():
            connection.execute("INSERT INTO bundles (digest, packed) VALUES (%s, %s)", [bundle.digest, bundle.pack()])
            connection.execute("""
                CREATE TEMPORARY TABLE size (devices int, commits int);
                CREATE TEMPORARY TABLE cases (number serial, kernel_number int, kernel text, field text, workload text)
            """)
            connection.execute("INSERT INTO size VALUES (%s, %s)", [devices, commits])
            connection.cursor().executemany(
                "INSERT INTO cases VALUES (DEFAULT, %s, %s, %s, %s)",
                [(*kernel, field, workload.value) for kernel, field, workload in cases],
            )
            connection.execute(Path(__file__).with_name("fill.sql").read_text())
        connection.execute("VACUUM ANALYZE")  # As autovacuum would have done along the way.


def _bundle() -> Bundle:
    files = {
        "kernel.toml": f"limb_bits = 64\nfields = {list(HEADLINE_FIELDS)}\n".encode(),
        "kernel.c": _SOURCE.read_bytes(),
    }
    return Bundle({f"{kernel}/{name}": content for kernel in KERNELS for name, content in files.items()})
