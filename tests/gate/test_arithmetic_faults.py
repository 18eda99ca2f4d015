"""The gate against carry, borrow and comparison faults, and the traps in published descriptions."""

from pathlib import Path

import pytest

from montfleet_agent.devices.browser.node import Node
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.judging.checks import Status
from montfleet_core.suite.kernels import Suite
from tests.conftest import missing

OK, WRONG = Status.OK, Status.WRONG
W64, W32 = "limb_bits = 64\n", "limb_bits = 32\n"
SQUARE = W64 + "square = true\n"
EMMART = 'limb_bits = 51\ntargets = { x86_64 = "fma", aarch64 = [], wasm32 = ["simd128", "fused-madd"] }'
RHO = "RHO=[limbs(inverse(D**k,p))for(k)in(range(n))]"


def lazy(input_bound, output_bound):
    return W64 + f'reduction = "lazy"\nlazy = {{ input_bound = "{input_bound}", output_bound = "{output_bound}" }}'


@pytest.mark.parametrize(
    ("kernel", "status"),
    [("sound", OK), ("slower-by-5-percent", OK), ("carry-by-compare", WRONG), ("top-limb-compare", WRONG)],
)
def test_kernels_with_known_answers(verdict, kernel, status):
    suite = Suite.from_folder(Path(__file__).parents[1] / "fixtures" / "kernels")
    assert verdict(suite.recipes[kernel, "default", "bn254-fr"]).status is status


@pytest.mark.parametrize("source", ["cios", "sos"])
@pytest.mark.parametrize("field", ["bn254-fr", "secp256k1-fp", "composite"])
def test_with_no_fault_switched_on_the_kernels_pass(verdict, faulty_recipe, source, field):
    assert verdict(faulty_recipe(source, "", field, SQUARE)).status is OK


@pytest.mark.parametrize(
    ("macros", "field"),
    [
        ("POSITIVE_MU", "bn254-fr"),
        ("LOW_LIMB_ALWAYS_CARRIES", "bn254-fr"),
        *((f"UNCOMPARED_LIMB={limb}", "bn254-fr") for limb in range(4)),
        ("SIGNED_COMPARISON=1", "bn254-fr"),
        ("BORROW_BY_COMPARISON=4", "bls12-381-fq"),
        ("STRICT_COMPARISON", "composite"),
        ("TOP_CARRY_UNCOMPARED", "secp256k1-fp"),
        ("ROUND=2 DEAF_IN_PRODUCT=2", "bn254-fr"),
        ("ROUND=3 DEAF_IN_PRODUCT=3 ROUNDS_FROM_X", "bn254-fr"),
        ("ROUND=4 DEAF_IN_PRODUCT=3", "bls12-381-fq"),
        ("ROUND=3 DEAF_IN_REDUCTION=5 ROUNDS_FROM_X", "bls12-381-fq"),
        ("ROUND=1 DEAF_IN_REDUCTION=4", "p256-fp"),
    ],
)
def test_faults_in_a_product(verdict, faulty_recipe, macros, field):
    assert verdict(faulty_recipe("cios", macros, field)).status is WRONG


@pytest.mark.parametrize(
    "macros",
    [
        "DOUBLING_CARRY_BY_COMPARISON",
        "DEAF_IN_DIAGONAL=2",
        "DEAF_IN_DIAGONAL=6",
        "ROUND=1 DEAF_IN_SQUARE_REDUCTION=2",
        "ROUND=2 DEAF_IN_SQUARE_REDUCTION=3",
        "SQUARE_KEEPS_P_PLUS_ONE",
    ],
)
def test_faults_in_a_square_alone(verdict, faulty_recipe, macros):
    assert verdict(faulty_recipe("sos", macros, manifest=SQUARE)).reason.startswith("mont_sqr(")


@pytest.mark.parametrize(
    "macros",
    ["SQUARE_ROUND=1 DEAF_IN_PRODUCT=1", "SQUARE_ROUND=2 DEAF_IN_REDUCTION=3", "SQUARE_ROUND=3 DEAF_IN_REDUCTION=4"],
)
def test_faults_in_a_square_by_rows(verdict, faulty_recipe, macros):
    assert verdict(faulty_recipe("cios", macros, "bls12-381-fq", SQUARE)).reason.startswith("mont_sqr(")


@pytest.mark.parametrize("name", ["node", "qemu-armv7"])
def test_a_lost_ripple_is_found_on_other_devices(verdict, faulty_recipe, name):
    assert verdict(faulty_recipe("cios", manifest=W32), name).status is OK
    assert verdict(faulty_recipe("cios", "ROUND=5 DEAF_IN_REDUCTION=6", manifest=W32), name).status is WRONG


@pytest.mark.parametrize(
    ("field", "manifest", "reason"),
    [
        ("bn254-fr", SQUARE, ""),
        ("bls12-381-fr", W64, ""),
        ("bls12-381-fr", SQUARE, "mont_sqr(z, x) returns a wrong value"),
        ("secp256k1-fp", W64, "mont_mul(z, x, y) returns a wrong value"),
        ("p256-fp", W64, "mont_mul(z, x, y) returns a wrong value"),
        ("bn254-fr", lazy("R / p", "R / p"), "mont_mul(z, x, y) returns a wrong value"),
    ],
    ids=["two spare bits", "one spare bit", "square with one", "secp256k1", "p256", "full-width operands"],
)
def test_no_carry_passes_only_with_spare_bits(verdict, faulty_recipe, field, manifest, reason):
    assert verdict(faulty_recipe("cios", "NO_CARRY", field, manifest)).reason == reason


@pytest.mark.parametrize(("schedule", "needed"), [("JUMPS=[2]", 1), ("JUMPS=[2,1]", 2), ("S_MUL", 3)])
def test_jumps_need_each_subtraction(verdict, faulty_recipe, schedule, needed):
    assert verdict(faulty_recipe("jumps", f"{RHO} {schedule} SUBTRACTIONS={needed}")).status is OK
    outcome = verdict(faulty_recipe("jumps", f"{RHO} {schedule} SUBTRACTIONS={needed - 1}"))
    assert outcome.reason.endswith("the right residue, but not below p")


@pytest.mark.parametrize(
    ("schedule", "too_small", "enough"),
    [("JUMPS=[2]", "1.58", "1.587"), ("JUMPS=[2,1]", "2.34", "2.348"), ("S_MUL", "3.23", "3.237")],
)
def test_a_lazy_bound_must_be_right_to_a_hundredth(verdict, faulty_recipe, schedule, too_small, enough):
    macros = f"{RHO} {schedule} SUBTRACTIONS=0"
    assert verdict(faulty_recipe("jumps", macros, manifest=lazy(1, enough))).status is OK
    outcome = verdict(faulty_recipe("jumps", macros, manifest=lazy(1, too_small)))
    assert outcome.reason.endswith(f"not below {too_small}p")


@pytest.mark.parametrize(("schedule", "bound"), [("JUMPS=[2,1]", "2.348"), ("S_MUL", "3.237")])
def test_the_bound_for_reduced_operands_does_not_close_a_chain(verdict, faulty_recipe, schedule, bound):
    outcome = verdict(faulty_recipe("jumps", f"{RHO} {schedule} SUBTRACTIONS=0", manifest=lazy(bound, bound)))
    assert outcome.reason.endswith(f"not below {bound}p")


def test_lazy_operands_go_up_to_their_bound(verdict, faulty_recipe):
    assert verdict(faulty_recipe("cios", manifest=lazy(2, 1.757))).status is OK  # 1 + 4p/R
    assert verdict(faulty_recipe("cios", manifest=lazy(2, 1.75))).status is WRONG


@pytest.mark.parametrize(
    ("field", "macros", "reason"),
    [
        ("bn254-fr", "", ""),
        ("bls12-381-fq", "MID_CARRY", ""),
        ("bls12-381-fq", "", "mont_mul(z, x, y) returns a wrong value"),
        ("bn254-fr", "WIDE_LIMB", "mont_mul(z, x, y) returns a limb of more than 30 bits"),
    ],
)
def test_columns_of_30_bit_limbs(verdict, faulty_recipe, field, macros, reason):
    assert verdict(faulty_recipe("columns", macros, field, "limb_bits = 30")).reason == reason


@pytest.mark.parametrize(("macros", "status"), [("", OK), ("UNSIGNED_SPLIT", WRONG)])
def test_emmarts_split_on_ties(verdict, faulty_recipe, macros, status):
    outcome = verdict(faulty_recipe("emmart", macros, manifest=EMMART))
    if outcome.status is Status.SKIPPED:
        pytest.skip(outcome.reason)
    assert outcome.status is status


def test_an_unfused_engine_skips_a_kernel_that_needs_fusion(builder, device, faulty_recipe):
    if device("host").info.target != "x86_64":
        pytest.skip("only on x86-64 can V8 be told not to fuse")
    try:
        bench = Workbench(Node(builder, "--no-enable-fma3"), builder)
    except DeviceUnavailable as reason:
        missing(reason)
    recipe = faulty_recipe("emmart", manifest=EMMART)
    bench.check([recipe], will_time=lambda _: False)
    assert bench[recipe].check.status is Status.SKIPPED
    assert bench[recipe].check.reason == "this engine's multiply-add is not fused"
