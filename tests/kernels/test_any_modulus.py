"""The portable kernels, on moduli that the built-in fields have nothing like."""

from functools import cache
from pathlib import Path

import pytest

from montfleet_agent.engine.bench import check
from montfleet_core.judging.checks import Status
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.contract import Refusal
from montfleet_core.suite.kernels import FIELDS_FILE, Suite
from montfleet_core.suite.selection import Selection
from tests.conftest import missing

ANY_MODULUS = ["sos", "cios", "fios", "fips", "bm17", "c-mul", "a-mul", "h-mul", "s-mul"]
NEED_A_SPARE_BIT = ["no-carry", "domb"]
# Those that are built are prime: the long chain that follows the gate is slow to verify for a composite.
MODULI = {
    "top-limb-of-one": 2**64 + 13,
    "no-spare-bit": 2**192 - 237,
    "three-limbs": 2**190 - 11,
    "long": 2**416 // 3 - 144,  # 13 limbs of 32 bits, so loops stay rolled, with just room for a no-carry square.
    "longest": 2**2047 - 1,
}


@cache
def suite():
    files = Bundle.from_folder(Path(__file__).parents[2] / "kernels").files
    fields = "".join(f'{name} = "{modulus}"\n' for name, modulus in MODULI.items())
    return Suite.from_bundle(Bundle({**files, FIELDS_FILE: fields.encode()}), "kernels")


@pytest.mark.parametrize(
    ("field", "variant", "kernels"),
    [
        ("top-limb-of-one", "w64", ANY_MODULUS + NEED_A_SPARE_BIT),
        ("no-spare-bit", "w64/branching", ANY_MODULUS),
        ("long", "w32", ANY_MODULUS + NEED_A_SPARE_BIT),
    ],
)
@pytest.mark.lengthy
def test_portable_kernels_pass_the_gate(workbench, field, variant, kernels):
    bench = workbench()
    with bench.analysis_put_off():  # It is slow on long moduli, and the arithmetic is what is tried here.
        rows = check(bench, suite(), Selection(kernels=kernels, variants=[variant], fields=[field]))
    assert {row.kernel: (row.status, row.reason) for row in rows} == dict.fromkeys(kernels, (Status.OK, ""))


def test_rows_on_one_chain_take_an_odd_number_of_limbs(workbench):
    selection = Selection(kernels=["adx-jumps"], variants=["one-chain"], fields=["three-limbs"])
    [row] = check(workbench(), suite(), selection)
    if row.status is Status.SKIPPED:
        missing(row.reason)
    assert row.status is Status.OK


@pytest.mark.parametrize("variant", ["w64", "w32"])
def test_the_longest_modulus_is_served(variant):
    for kernel in ANY_MODULUS + NEED_A_SPARE_BIT:
        assert not isinstance(suite().recipes[kernel, variant, "longest"].contract, Refusal), kernel


@pytest.mark.parametrize("kernel", NEED_A_SPARE_BIT)
def test_a_modulus_with_no_spare_bit_is_refused(kernel):
    assert "no spare bit" in suite().recipes[kernel, "w64", "no-spare-bit"].contract.reason


@pytest.mark.parametrize(
    ("kernel", "schedule", "bound", "subtractions"),
    [("a-mul", [2, 2, 0, 0], 1.586, 1), ("h-mul", [2, 2, 1, 0], 2.347, 2), ("s-mul", [3, 2, 1, 0], 3.236, 3)],
)
def test_jumps_derive_the_known_bounds_for_bn254(kernel, schedule, bound, subtractions):
    reduced, lazy = (suite().recipes[kernel, variant, "bn254-fr"].contract for variant in ("w64", "w64/lazy"))
    assert (reduced.constants["SCHEDULE"], reduced.constants["SUBTRACTIONS"]) == (schedule, subtractions)
    assert lazy.output_limit / lazy.layout.modulus == pytest.approx(bound, abs=0.001)
    assert not lazy.chains
