from benchmarks.coverage import KERNELS, MARK, PAGE, updated
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite

MANIFEST = b"""
limb_bits = 64
targets = { x86_64 = ["bmi2", "adx"], armv7 = [] }
reduction = ["branching", "lazy"]
requires = { "needs a spare bit" = "2 * p <= R" }
"""


def test_the_page_is_up_to_date():
    page = PAGE.read_text(encoding="utf-8")
    assert page == updated(page, Suite.from_folder(KERNELS)), "run python -m benchmarks.coverage"


def test_the_tables_say_where_a_kernel_runs_and_why_not_elsewhere():
    suite = Suite.from_bundle(Bundle({"mine/kernel.toml": MANIFEST, "mine/kernel.c": b""}), "tests")
    page = updated(f"Prose.\n{MARK}Stale rows.\n", suite)
    assert page.startswith(f"Prose.\n{MARK}")
    assert "Stale" not in page
    assert {
        "| `mine` | 64 | 1 | bmi2 adx | - | - | - | 6 of 8 | branching, lazy | - |",
        "| ARMv7 has no 128-bit products, so no 64-bit limbs | `mine` |",
        "| needs a spare bit | secp256k1-fp, p256-fp | `mine` |",
    } <= set(page.splitlines())
