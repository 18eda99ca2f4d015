from pathlib import Path

import pytest

from montfleet_core.judging.checks import Status
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite

FAULTY = Path(__file__).parent / "faulty"
# 3 * 5 * (a prime), just under 2^254: zero divisors can make a product come to exactly p.
FIELDS = f'composite = "{15 * (2**250 - 207):#x}"'


@pytest.fixture
def faulty_recipe():
    """One of the kernels in faulty/. Each macro, such as "ROUND=2" or "NO_CARRY", switches on a fault."""

    def make(source, macros="", field="bn254-fr", manifest="limb_bits = 64"):
        pairs = (macro.partition("=") for macro in macros.split())
        constants = "".join(f'{name} = "{value or 1}"\n' for name, _, value in pairs)
        files = {f"faulty/{header.name}": header.read_bytes() for header in FAULTY.glob("*.h")}
        files["faulty/kernel.c"] = (FAULTY / f"{source}.c").read_bytes()
        files["faulty/kernel.toml"] = f"{manifest}\n[constants]\n{constants}".encode()
        files["fields.toml"] = FIELDS.encode()
        return Suite.from_bundle(Bundle(files), "tests").recipes["faulty", "default", field]

    return make


@pytest.fixture
def verdict(workbench):
    """What the gate makes of a recipe. Any counterexample is held to account first."""

    def judge(recipe, device="host"):
        bench = workbench(device)
        with bench.analysis_put_off():  # It would find some of these faults first.
            bench.check([recipe], will_time=lambda _: False)
        outcome = bench[recipe].check
        assert outcome.status is not Status.FAILED, f"{outcome.reason}\n{outcome.log}"
        if outcome.status is Status.WRONG:
            assert bench[recipe].build is None
            assert_true(outcome, recipe.contract)
        return outcome

    return judge


def assert_true(outcome, contract):
    example, p = outcome.counterexample, contract.layout.modulus
    x, y, expected, returned = (int(text, 16) for text in (example.x, example.y, example.expected, example.returned))
    assert max(x, y) < contract.input_limit
    assert expected < p
    assert (expected * contract.layout.scale - x * y) % p == 0
    if "wrong value" in outcome.reason:
        assert returned % p != expected
    if "right residue" in outcome.reason:
        assert returned % p == expected
        assert returned >= contract.output_limit
