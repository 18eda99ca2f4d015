"""The search over instruction schedules. What it gains is the machine's affair, so no time is asserted."""

import random
from pathlib import Path

import pytest

from montfleet_core.errors import UserError
from montfleet_core.suite.kernels import Suite
from tests.conftest import missing

pytest.importorskip("iced_x86", reason="the search is for x86-64")

from benchmarks.schedules.kernel_files import kernel_files
from benchmarks.schedules.schedule import NOP, changed, schedule_of
from benchmarks.schedules.search import proved_build, recipe_of, search

SUITE = Suite.from_folder(Path(__file__).parents[2] / "kernels")


@pytest.fixture
def bench(workbench, lifter):
    bench = workbench()
    if not {"bmi2", "adx"} <= set(bench.device.info.features):
        missing("this needs mulx and ADX")
    return bench


def test_changed_schedules_stay_proved_and_a_broken_one_is_refused(bench):
    recipe = SUITE.recipes["adx-jumps", "one-chain", "bn254-fr"]
    build, draw = bench.build(recipe), random.Random(1)
    first = {entry: schedule_of(build, entry) for entry in build.entry_points}
    schedules = first
    for _ in range(500):
        schedules = {entry: changed(each, draw) for entry, each in schedules.items()}
    for entry, schedule in schedules.items():
        steps = [step for step in schedule if step is not NOP]
        assert set(steps) == set(first[entry])
        assert steps != first[entry]
    shuffled = bench.build(recipe_of(kernel_files(build, schedules), recipe))
    assert proved_build(bench, recipe_of(search(bench, shuffled, rounds=2), recipe))

    short = [step for step in first["mont_sqr"] if "cmov" not in str(step.instruction)]
    with pytest.raises(UserError, match="is wrong"):
        proved_build(bench, recipe_of(kernel_files(build, {**first, "mont_sqr": short}), recipe))


def test_code_that_branches_is_refused(bench):
    with pytest.raises(UserError, match="not straight-line"):
        schedule_of(bench.build(SUITE.recipes["adx-jumps", "plain/branching", "bn254-fr"]), "mont_mul")
