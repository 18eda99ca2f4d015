import random
from pathlib import Path

import pytest

from benchmarks.proofs.machine_code import mutants_of
from benchmarks.proofs.trials import Fate, fate_of
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.gate.sheet import shared_sheet
from montfleet_core.operations import Op
from montfleet_core.suite.bundle import Bundle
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
        ("x86_64", "adx-fma", "default", "bn254-fr"),
        ("x86_64", "h-mul", "w64/branching", "bn254-fr"),
        ("aarch64", "emmart", "x2", "bn254-fr"),
        ("armv7", "bm17-simd", "lazy", "bn254-fr"),
        ("wasm32", "float-carries", "w55/branching", "bls12-381-fq"),
        ("wasm32", "emmart-batch", "default", "bn254-fr"),
    ],
)
def test_every_step_of_a_proof_holds_for_the_gates_operands(bundled, target, kernel, variant, field):
    build = bundled(target, kernel, variant, field)
    subject, contract = Subject.of(build, Target(target)), build.contract
    goal = Goal(contract.layout, contract.input_limit, contract.output_limit)
    rows = random.Random(1).sample(shared_sheet(contract.layout, contract.input_limit, Op.MUL).rows, 12)
    assert "mont_mul" in subject.entry_points
    for entry in subject.entry_points:
        check_proof(subject, goal, entry, [(x, y) for _, x, y in rows])


@pytest.mark.parametrize(
    ("target", "kernel", "field"),
    [
        ("x86_64", "goldilocks-montgomery", "goldilocks"),
        ("x86_64", "mersenne-31", "mersenne-31"),
        ("aarch64", "one-word", "koalabear"),
    ],
)
def test_every_step_holds_for_a_small_field_in_vector_lanes(bundled, target, kernel, field):
    build = bundled(target, kernel, "default", field)
    subject, layout = Subject.of(build, Target(target)), build.contract.layout
    pairs = [(x, y) for _, x, y in random.Random(1).sample(shared_sheet(layout, layout.modulus, Op.MUL).rows, 100)]
    check_proof(subject, Goal(layout, layout.modulus, layout.modulus), "mont_mul_batch", pairs, batch=16)


@pytest.mark.parametrize("op", [Op.FP2_MUL, Op.FP2_SQR])
def test_every_step_holds_for_products_of_unreduced_differences(bundled, op):
    build = bundled("x86_64", "field-ops-adx", "default", "bn254-fr")
    subject, layout, widths = Subject.of(build, Target.X86_64), build.contract.layout, op.definition.widths
    rows = random.Random(1).sample(shared_sheet(layout, layout.modulus, op).rows, 12)
    pairs = [[*layout.elements(x, widths.x), *layout.elements(y, widths.y)] for _, x, y in rows]
    check_proof(subject, Goal(layout, layout.modulus, layout.modulus), op.entry, pairs)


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


BATCH = "void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count)"
EACH = "for (size_t i = 0; i < count; i++) mont_mul(z[i], x[i], y[i]);"


@pytest.mark.parametrize("target", ["x86_64", "wasm32"])
@pytest.mark.parametrize(
    ("fault", "gap"),
    [
        ("", None),
        ("if (count > 5000) z[5000][0]++;", "goes one way for every count"),
        ("if (count > 9) z[9][0] += x[8][0] == 0x123456789abcdef;", "mont_mul_batch"),
    ],
)
def test_a_batch_is_proved_in_each_element_and_only_if_all_its_code_was_run(build, analyser, target, fault, gap):
    source = f"{BRANCH_FREE}{BATCH} {{ {EACH} {fault} }}"
    found = analyser(target).prove(build(source, f"{WIDE}\nbatch = true", target, "goldilocks")).gap
    assert found is None if gap is None else gap in found, found


# No count that is tried leaves 5 over.
SWITCH = """switch (count % 8) {
    case 0: __asm__ volatile("nop"); break;
    case 1: __asm__ volatile("nop\\nnop"); break;
    case 2: __asm__ volatile("nop\\nnop\\nnop"); break;
    case 3: __asm__ volatile("nop\\nnop\\nnop\\nnop"); break;
    case 4: __asm__ volatile("nop\\nnop\\nnop\\nnop\\nnop"); break;
    case 5: z[0][0] += x[0][0] == 0x123456789abcdef; break;
    case 6: z[1][0] += x[0][0] == 0x123456789abcdef; break;
    case 7: break;
}"""
TAILS = """static void keep(limb_t *z) {}
static void pass(limb_t *z) { __asm__ volatile("nop"); }
static void spoil(limb_t *z) { z[0] += z[0] == 0x123456789abcdef; }
static void (*const tails[8])(limb_t *) = {keep, pass, keep, keep, keep, spoil, keep, keep};
"""


@pytest.mark.parametrize(
    ("target", "helpers", "tail"),
    [("x86_64", "", SWITCH), ("wasm32", "", SWITCH), ("x86_64", TAILS, "tails[count % 8](*z);")],
    ids=["switch", "switch in WASM", "calls"],
)
def test_a_batch_that_goes_through_a_table_is_not_proved(build, analyser, target, helpers, tail):
    source = f"{BRANCH_FREE}{helpers}{BATCH} {{ {EACH} {tail} }}"
    gap = analyser(target).prove(build(source, f"{WIDE}\nbatch = true", target, "goldilocks")).gap
    assert "goes through a table" in gap


@pytest.mark.parametrize(("rarely", "is_reentrant"), [("", True), ("seen = 1;", None)])
def test_a_build_that_branches_is_reentrant_only_if_every_path_is(build, analyser, rarely, is_reentrant):
    source = BRANCH_FREE.replace("void mont_mul", "static void multiply")
    source += f"""static volatile int seen;
    void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {{
        if (x[0] == 5) {{ __asm__ volatile("nop"); {rarely} }}
        multiply(z, x, y);
    }}"""
    built = build(source, WIDE, field="goldilocks")
    found = analyser().prove(built).added_to(analyser().analyse(built).properties)
    assert (found.constant_time, found.reentrant) == (False, is_reentrant)


OWN_ELEMENT = """
struct element { limb_t limbs[LIMBS], copy; };
void mont_pack(element_t *z, const limb_t x[1][LIMBS]) { __builtin_memcpy(z, x, sizeof *x); z->copy = x[0][0]; }
void mont_unpack(limb_t z[1][LIMBS], const element_t *x) { __builtin_memcpy(z, x, sizeof *z); }
void mont_mul(element_t *z, const element_t *x, const element_t *y) {
    const limb_t first[LIMBS] = {x->copy, x->limbs[1], x->limbs[2], x->limbs[3]};
    multiply(z->limbs, first, y->limbs);
    z->copy = %s;
}
"""


@pytest.mark.parametrize(("copy", "is_proved"), [("z->limbs[0]", True), ("z->limbs[0] | 1", False)])
def test_an_own_element_must_come_out_fit_for_the_next_product(build, analyser, copy, is_proved):
    source = BRANCH_FREE.replace("void mont_mul", "static void multiply") + OWN_ELEMENT % copy
    gap = analyser().prove(build(source, f"{WIDE}\nelement = true")).gap
    assert gap is None if is_proved else "packing the result may not give" in gap


def test_an_own_element_that_is_overwritten_before_it_is_read_is_not_proved(build, analyser):
    early = OWN_ELEMENT.replace("    const limb_t first", "    z->copy = 0;\n    const limb_t first")
    source = BRANCH_FREE.replace("void mont_mul", "static void multiply") + early % "z->limbs[0]"
    apart, aliased = (f"{WIDE}\nelement = true\n{overlap}" for overlap in ("overlap = []", ""))
    assert analyser().prove(build(source, apart)).gap is None
    assert analyser().prove(build(source, aliased)).gap


@pytest.mark.parametrize(
    ("target", "kernel", "variant", "file", "sound", "faulty"),
    [
        (
            "x86_64",
            "adx-jumps",
            "plain",
            "common/adx_rounds.h",
            "ALL_ONES = LIMB_MASK",
            "ALL_ONES = 0x43e1f593f0000000",
        ),
        ("x86_64", "adx-fma", "lazy", "adx-fma/kernel.c", "&s->t[k], DIGIT_MASK", "&s->t[k], DIGIT_MASK - 1"),
        ("x86_64", "adx-fma", "lazy", "adx-fma/kernel.c", "0x7f80", "0x1f80"),
        ("wasm32", "emmart-batch", "lazy", "emmart-batch/kernel.c", "(1.5 * UNITS)", "(1.24 * UNITS)"),
        ("wasm32", "emmart-batch", "lazy", "emmart-batch/kernel.toml", ', "fused-madd"', ""),
        ("wasm32", "float-carries", "w52/lazy", "float-carries/kernel.c", "0x1.4p52", "0x1.0p52"),
        ("x86_64", "cios", "w64/branching", "common/reduce.h", "t[0] >= v[0]", "t[0] > v[0]"),
        ("aarch64", "cios", "w64/branching", "common/reduce.h", "j > 0; j--", "j > 1; j--"),
    ],
)
def test_a_slip_in_a_rounding_argument_or_a_comparison_loses_the_proof(
    builder, analyser, target, kernel, variant, file, sound, faulty
):
    files = dict(Bundle.from_folder(ROOT / "kernels").files)
    assert sound.encode() in files[file]
    files[file] = files[file].replace(sound.encode(), faulty.encode())
    recipe = Suite.from_bundle(Bundle(files), "tests").recipes[kernel, variant, "bn254-fr"]
    assert analyser(target).prove(builder.kernel(recipe, recipe.contract, Target(target))).gap
