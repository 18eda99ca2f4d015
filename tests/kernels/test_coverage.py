from benchmarks.coverage import KERNELS, MARK, PAGE, updated
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite

MANIFEST = b"""
description = "An idea. More about it."
limb_bits = 64
targets = { x86_64 = ["bmi2", "adx"], armv7 = [] }
reduction = ["branching", "lazy"]
requires = { "needs a spare bit" = "2 * p <= R" }
"""


def test_the_page_is_up_to_date():
    page = PAGE.read_text(encoding="utf-8")
    assert page == updated(page, Suite.from_folder(KERNELS)), "run python -m benchmarks.coverage"


def test_the_table_says_where_a_kernel_runs():
    suite = Suite.from_bundle(Bundle({"mine/kernel.toml": MANIFEST, "mine/kernel.c": b""}), "tests")
    page = updated(f"Prose.\n{MARK}Stale rows.\n", suite)
    assert page.startswith(f"Prose.\n{MARK}")
    assert "Stale" not in page
    assert page.endswith("| `mine` | An idea | x86_64 | 6 |\n")
