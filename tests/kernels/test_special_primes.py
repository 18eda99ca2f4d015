"""The kernels that use the form of one prime."""

from pathlib import Path

import pytest

from benchmarks.exports import failure_of, program_for
from montfleet_agent.engine.bench import check
from montfleet_core.judging.checks import Status
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from tests.conftest import missing

SUITE = Suite.from_folder(Path(__file__).parents[2] / "kernels")
FIELDS = {"secp256k1": "secp256k1-fp", "p256": "p256-fp"}


@pytest.fixture
def host(device):
    info = device("host").info
    if not {"bmi2", "adx"} <= set(info.features):
        missing("this needs mulx and ADX")
    return info


@pytest.mark.parametrize("kernel", FIELDS)
def test_both_forms_are_proved_and_take_constant_time(workbench, host, lifter, kernel):
    rows = check(workbench(), SUITE, Selection(kernels=[kernel], fields=[FIELDS[kernel]]))
    found = {row.variant: (row.status, row.proved, row.constant_time) for row in rows}
    assert found == dict.fromkeys(["adx", "portable"], (Status.OK, True, True))


@pytest.mark.parametrize("way", [("gcc", "c++", "-Og"), ("gcc", "c", "-O0")], ids=" ".join)
def test_their_exports_share_a_file(builder, device, host, way):
    device("host-gcc")
    recipes = [SUITE.recipes[kernel, "adx", field] for kernel, field in FIELDS.items()]
    assert failure_of(program_for(recipes, builder), recipes[0], host.target, *way) is None
