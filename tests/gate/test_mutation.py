"""A sample of the mutation run. `python -m benchmarks.mutation` is the whole of it."""

import pytest

from benchmarks.coverage import KERNELS
from benchmarks.mutation.equivalents import find_equivalents
from benchmarks.mutation.mutants import OPERATORS, find_mutants
from benchmarks.mutation.trials import Trials
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite


@pytest.fixture(scope="module")
def mutants():
    return find_mutants(Suite.from_folder(KERNELS))


def test_each_kind_of_fault_has_mutants_and_few_are_equivalent(mutants):
    judged = set(mutants) - find_equivalents(mutants)
    assert len(judged) >= 50
    assert {mutant.kind for mutant in judged} == OPERATORS.keys()


def test_an_argument_lapses_with_its_mutant(mutants):
    with pytest.raises(UserError, match="no longer a mutant"):
        find_equivalents([mutant for mutant in mutants if mutant.path != "common/rows.h"])


def test_the_gate_rejects_a_lost_ripple_that_random_tests_pass(builder, device):
    files = Bundle.from_folder(KERNELS).files
    suite = Suite.from_bundle(Bundle({path: files[path] for path in files if path.startswith(("sos/", "common/"))}), "")
    mutant = next(each for each in find_mutants(suite) if each.path == "common/rows.h" and "ripple" in each.code)
    rejection = Trials(suite, [device("host")], builder).run([mutant], set())[mutant]
    assert rejection.fault.reason.endswith("returns a wrong value")
    assert rejection.passes_random_tests
