import random
from pathlib import Path

import pytest

from benchmarks.proofs.machine_code import mutants_of
from benchmarks.proofs.trials import Fate, fate_of
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.gate.sheet import shared_sheet
from montfleet_core.operations import Op
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target
from tests.support.real_kernels import BRANCH_FREE, RARELY_WRONG, SOUND, wrapped
from tests.support.shadow import check_proof

ROOT = Path(__file__).parents[2]
SUITE = Suite.from_folder(ROOT / "kernels")
WIDE = "limb_bits = 64"


@pytest.fixture
def bundled(builder):
    def build(target, *key):
        recipe = SUITE.recipes[key]
        return builder.kernel(recipe, recipe.contract, Target(target))

    return build


@pytest.mark.parametrize(
    ("target", "kernel", "variant", "field"),
    [
        ("x86_64", "cios-adx", "default", "bn254-fr"),
        ("x86_64", "sos", "w64", "secp256k1-fp"),
        ("aarch64", "fips", "w64/lazy", "bn254-fr"),
        ("armv7", "cios", "w32", "bn254-fr"),
        ("wasm32", "mitscha-baude", "w29", "bn254-fr"),
        ("wasm32", "cios", "w64", "bn254-fr"),
    ],
)
def test_every_step_of_a_proof_holds_for_the_gates_operands(bundled, target, kernel, variant, field):
    build = bundled(target, kernel, variant, field)
    subject, contract = Subject.of(build, Target(target)), build.contract
    goal = Goal(contract.layout, contract.input_limit, contract.output_limit)
    rows = random.Random(1).sample(shared_sheet(contract.layout, contract.input_limit, Op.MUL).rows, 12)
    assert set(subject.entry_points) == {"mont_mul", "mont_sqr"}
    for entry in subject.entry_points:
        check_proof(subject, goal, entry, [(x, y) for _, x, y in rows])


@pytest.mark.parametrize("source", [SOUND, BRANCH_FREE], ids=["branching", "branch-free"])
def test_plain_c_is_proved_up_to_the_bound_that_it_can_take(build, analyser, source):
    """One subtraction is enough while x * y is below R * p."""
    assert analyser().prove(build(source, f'{WIDE}\ninput_bound = "2.29"')).gap is None
    assert "bound" in analyser().prove(build(source, f'{WIDE}\ninput_bound = "2.31"')).gap


@pytest.mark.parametrize("name", ["carry-by-compare", "top-limb-compare"])
def test_a_known_fault_is_not_proved(build, analyser, name):
    assert analyser().prove(build((ROOT / "tests/fixtures/kernels" / name / "kernel.c").read_text(), WIDE)).gap


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "z[0] += ((size_t)&mont_mul >> 12) % 2;"),
        ("", "z[0] += (size_t)x % 64 == 0;"),
        ("", "z[0] += (unsigned char)(size_t)y == 0;"),
        ("", "if (x == y) z[0]++;"),
        ("volatile limb_t a = (unsigned char)(size_t)x, b = (unsigned char)(size_t)y;", "z[0] += a - b;"),
        ("volatile int local; limb_t fault = (size_t)&local >> 40;", "z[0] += fault;"),
        ("static volatile int calls;", "z[0] += ++calls == 1000;"),
        ("((volatile limb_t *)z)[1] = 0;", ""),
        ("", "z[3] += x[2] == 0x123456789abcdef;"),
    ],
)
def test_a_kernel_that_is_right_only_as_it_was_followed_is_not_proved(build, analyser, target, before, after):
    assert analyser(target).prove(build(wrapped(after, before), WIDE, target)).gap


def test_reading_an_operand_late_is_proved_under_each_aliasing(build, analyser):
    assert analyser().prove(build(wrapped("(void)((const volatile limb_t *)x)[0];"), WIDE)).gap is None


def test_a_fault_that_the_gate_misses_gets_a_failing_input(build, analyser, device):
    target = device("host").info.target
    rare = build(
        RARELY_WRONG.replace("(borrow > t[LIMBS]);", '(borrow > t[LIMBS]); __asm__("" : "+r"(keep));'), WIDE, target
    )
    assert fate_of(rare, device("host"), analyser(target)) is Fate.SOLVED


def test_no_wrong_mutant_is_proved(bundled, analyser, device):
    target = device("host").info.target
    mutants = mutants_of(bundled(target, "fips", "w64", "bn254-fr"), target, count=10)
    fates = {fate_of(mutant, device("host"), analyser(target)) for _, mutant in mutants}
    assert Fate.GATED in fates
    assert Fate.FALSE_PROOF not in fates
