"""Fills a database with a made-up history."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import psycopg

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import DEFAULT_VARIANT, Workload
from montfleet_core.suite.fields import BUILT_IN_FIELDS, HEADLINE_FIELDS

_SOURCE = Path(__file__).parents[2] / "tests/fixtures/kernels/sound/kernel.c"


def kernel_names(count: int) -> list[str]:
    return [f"kernel-{number:02}" for number in range(count)]


@dataclass(frozen=True)
class Size:
    devices: int
    commits: int  # A multiple of 5.
    kernels: int = 25
    variants: tuple[str, ...] = (DEFAULT_VARIANT,)
    fields: tuple[str, ...] = HEADLINE_FIELDS

    @property
    def cases(self) -> int:
        return self.kernels * len(self.variants) * len(self.fields) * len(Workload)

    @property
    def results(self) -> int:
        return self.devices * self.commits * self.cases


# Ten times the bundled suite's kernels and variants.
LARGE_SUITE = Size(devices=2, commits=10, kernels=400, variants=("a", "b", "c"), fields=tuple(BUILT_IN_FIELDS))


def fill(url: str, size: Size) -> None:
    bundle = _bundle(size)
    cases = product(enumerate(kernel_names(size.kernels)), size.variants, size.fields, map(str, Workload))
    with psycopg.connect(url, autocommit=True) as connection:
        with connection.transaction():
            connection.execute("INSERT INTO bundles (digest, packed) VALUES (%s, %s)", [bundle.digest, bundle.pack()])
            connection.execute("""
                CREATE TEMPORARY TABLE size (devices int, commits int, cases int);
                CREATE TEMPORARY TABLE cases (
                    number int, kernel_number int, kernel text, variant text, field text, workload text)
            """)
            connection.execute("INSERT INTO size VALUES (%s, %s, %s)", [size.devices, size.commits, size.cases])
            with connection.cursor().copy("COPY cases FROM STDIN") as copy:
                for number, (kernel, *rest) in enumerate(cases, start=1):
                    copy.write_row((number, *kernel, *rest))
            connection.execute(Path(__file__).with_name("fill.sql").read_text())
        connection.execute("VACUUM ANALYZE")  # As autovacuum would have done along the way.


def _bundle(size: Size) -> Bundle:
    variants = "".join(f"[variants.{name}]\n" for name in size.variants if name != DEFAULT_VARIANT)
    files = {
        "kernel.toml": f"limb_bits = 64\nfields = {list(size.fields)}\n{variants}".encode(),
        "kernel.c": _SOURCE.read_bytes(),
    }
    return Bundle({f"{kernel}/{name}": text for kernel in kernel_names(size.kernels) for name, text in files.items()})
