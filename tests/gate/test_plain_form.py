from pathlib import Path

import pytest

from montfleet_agent.engine.bench import bench, check
from montfleet_core.judging.checks import Status
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection

FIELD = "secp256k1-fp"
WEAKLY_REDUCED = 'limb_bits = 52\nreduction = "lazy"\nlazy = { input_bound = "R / p", output_bound = "2" }\n'
PLAIN = f'{WEAKLY_REDUCED}form = "Plain"'


def test_a_kernel_that_looks_plain_gets_a_hint_and_passes_once_it_is_taken(faulty_recipe, verdict):
    assert 'set form = "plain"' in verdict(faulty_recipe("folds", "", FIELD, WEAKLY_REDUCED)).reason
    assert verdict(faulty_recipe("folds", "", FIELD, PLAIN)).status is Status.OK


def test_a_montgomery_kernel_that_is_declared_plain_gets_the_opposite_hint(faulty_recipe, verdict):
    assert 'take form = "plain" out' in verdict(faulty_recipe("cios", manifest='limb_bits = 64\nform = "plain"')).reason


def test_a_carry_that_is_lost_in_the_last_fold_is_found(faulty_recipe, verdict):
    assert verdict(faulty_recipe("folds", "NO_LAST_CARRY", FIELD, PLAIN)).reason.endswith("returns a wrong value")


@pytest.mark.usefixtures("lifter")
def test_the_goldilocks_kernel_is_proved_and_ranked_as_plain(workbench):
    suite, selection = Suite.from_folder(Path(__file__).parents[2] / "kernels"), Selection(kernels=["goldilocks"])
    host = workbench()
    assert {(row.status, row.proved_reason) for row in check(host, suite, selection)} == {(Status.OK, "")}
    [rows] = bench(host, suite, selection)
    assert {(row.field, row.is_plain, row.rank) for row in rows} == {("goldilocks", True, 1)}
