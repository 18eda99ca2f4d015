"""The further operations, through the real gate, timed loops, analysis and proofs."""

import random
from functools import cache
from pathlib import Path

import pytest

from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.engine.bench import bench
from montfleet_agent.gate.check import run_gate
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.gate.sheet import shared_sheet
from montfleet_agent.measure.runners import RunnerFault
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.operations import FURTHER_OPS, Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from tests.support.shadow import check_proof

pytestmark = pytest.mark.usefixtures("lifter")

FIELD = "short"  # Two limbs have every carry that more do, and are quick.
FOLDERS = "common/", "sos/", "field-ops/", "divsteps/"
SOURCE = "field-ops/kernel.c"


@cache
def bundled_files():
    files = Bundle.from_folder(Path(__file__).parents[2] / "kernels").files
    fields = f'{FIELD} = "0x6b17d1f2e12c4247f8bce6e563a4408b"'
    return {path: each for path, each in files.items() if path.startswith(FOLDERS)} | {"fields.toml": fields.encode()}


def suite_with(file=SOURCE, sound="", changed=""):
    files = dict(bundled_files())
    assert sound.encode() in files[file]
    files[file] = files[file].replace(sound.encode(), changed.encode(), 1)
    return Suite.from_bundle(Bundle(files), "tests")


@pytest.fixture
def build(builder, device):
    def of(suite, kernel="field-ops"):
        recipe = suite.recipes[kernel, "w64", FIELD]
        return builder.kernel(recipe, recipe.contract, device("host").info.target)

    return of


@pytest.fixture
def analyser(builder, device):
    return Analyser(builder, builder.cache, device("host").info.target)


def test_each_is_ranked_in_constant_time_and_all_but_the_inverse_are_proved(workbench):
    selection = Selection(kernels=["field-ops", "divsteps"], variants=["w64"], fields=[FIELD])
    [rows] = bench(workbench(), suite_with(), selection)
    assert {(row.op, row.workload) for row in rows if row.ns_per_op} == {
        (op, workload) for op in FURTHER_OPS for workload in ("chain", "batch")
    }
    assert {(row.kernel, row.constant_time, row.proved, row.proved_reason) for row in rows} == {
        ("field-ops", True, True, ""),
        ("divsteps", True, None, "proofs do not cover mont_inverse. Its other entry points are proved"),
    }


def test_every_step_of_each_proof_holds_for_the_gates_operands(build, device):
    built = build(suite_with())
    subject, layout = Subject.of(built, device("host").info.target), built.contract.layout
    assert len(built.recipe.further_ops) == len(FURTHER_OPS) - 1
    for op in built.recipe.further_ops:
        widths = op.definition.widths
        rows = random.Random(1).sample(shared_sheet(layout, layout.modulus, op).rows, 30)
        pairs = [[*layout.elements(x, widths.x), *layout.elements(y, widths.y)] for _, x, y in rows]
        check_proof(subject, Goal(layout, layout.modulus, layout.modulus), op.entry, pairs)


CARRY_BY_COMPARISON = "{ const limb_t was = c[j]; c[j] += d[j] + carry; carry = c[j] < was; }"


@pytest.mark.parametrize(
    ("file", "sound", "faulty", "call"),
    [
        (SOURCE, "t[j] = add_carry(x[j], y[j], &carry);", "t[j] = x[j] + y[j], carry = 0;", "mont_add(z, x, y)"),
        (SOURCE, "{ subtract(z, x, y); }", "{ add(z, x, y); }", "mont_sub(z, x, y)"),  # A proved shape, of another.
        ("common/butterfly.h", "subtract(z[1]", "add(z[1]", "mont_butterfly(z, x, y)"),  # And of another part.
        (SOURCE, "c[j] = add_carry(c[j], d[j], &carry);", CARRY_BY_COMPARISON, "mont_sum_of_products(z, x, y)"),
        (SOURCE, "multiply_whole(imaginary, x[0], x[1]);", "reduce_whole(z[0], real); return;", "mont_fp2_sqr(z, x)"),
        (
            SOURCE,
            "  multiply_whole(imaginary, x[0], y[1]);",
            "  z[1][0] = 0; multiply_whole(imaginary, x[0], y[1]);",
            "mont_fp2_mul(x, x, y)",
        ),
        ("field-ops/kernel.toml", "add = true", "add = true\nnonresidue = -5", "mont_fp2_mul(z, x, y)"),
    ],
    ids=["add", "sub", "butterfly", "rare carry", "half a result", "aliasing", "nonresidue"],
)
def test_a_fault_fails_the_gate_and_is_not_proved(build, device, analyser, file, sound, faulty, call):
    built = build(suite_with(file, sound, faulty))
    with pytest.raises(Wrong) as wrong:
        run_gate(device("host"), built)
    example = wrong.value.counterexample
    assert example.call == call
    assert len(example.x.split(", ")) == example.op.definition.widths.x
    assert analyser.prove(built).gap.startswith(example.op.entry)


def test_an_inverse_that_stops_too_soon_fails_the_gate(build, device):
    with pytest.raises(Wrong, match="mont_inverse"):
        run_gate(device("host"), build(suite_with("divsteps/kernel.c", "done < STEPS", "done < 2 * 120"), "divsteps"))


@pytest.mark.parametrize("modulus", [2**59 - 55, 2**120 - 119], ids=["one full digit", "a digit for the sign alone"])
def test_the_inverse_is_right_at_the_edges_of_its_digits(build, device, modulus):
    suite = Suite.from_bundle(Bundle(bundled_files() | {"fields.toml": f'{FIELD} = "{modulus}"'.encode()}), "tests")
    built = build(suite, "divsteps")
    assert built.recipe.further_ops == [Op.INVERSE]
    run_gate(device("host"), built)


def test_a_leak_and_a_stray_read_in_a_further_operation_are_found(build, analyser):
    faults = "(void)((const volatile limb_t *)MODULUS)[x[1][0] & 1]; (void)*(const volatile limb_t *)x[2];"
    trace = analyser.trace(
        build(suite_with(SOURCE, "square_whole(real, x[0]);", f"{faults} square_whole(real, x[0]);"))
    )
    assert (trace.leak.entry, trace.misconduct.entry) == ("mont_fp2_sqr", "mont_fp2_sqr")


@pytest.mark.parametrize(
    "settings", ["", 'lazy = { output_bound = "1.5" }\nreduction = "lazy"'], ids=["chain", "batch"]
)
def test_the_timed_loops_check_the_second_element_too(builder, device, settings):
    source = """#include "kernel.h"
    void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) { *z = (uint64_t)*x * *y % *MODULUS; }
    void mont_butterfly(element_t z[2], const element_t x[2], const limb_t *y) {
      static int calls;
      const uint64_t p = *MODULUS, a = *x[0], b = (uint64_t)*x[1] * *y % p;
      *z[0] = (a + b) % p, *z[1] = (a + p - b + (++calls == 5000)) % p;
    }"""
    manifest = f'limb_bits = 32\nform = "plain"\nbutterfly = true\n{settings}'
    files = Bundle({"k/kernel.c": source.encode(), "k/kernel.toml": manifest.encode()})
    recipe = Suite.from_bundle(files, "tests").recipes["k", "default", "babybear"]
    built = builder.kernel(recipe, recipe.contract, device("host").info.target)
    with pytest.raises(RunnerFault) as fault:
        Stopwatch(device("host")).soak(built)
    example = fault.value.causes[built].counterexample
    assert example.op is Op.BUTTERFLY
    assert ("batch" in example.call) == bool(settings)
    assert example.expected.split(", ")[1] != example.returned.split(", ")[1]


IN_LANES = """#include "kernel.h"
struct element { uint32_t v[LANES]; };
#define EACH for (int i = 0; i < LANES; i++)
void mont_pack(element_t *z, const limb_t x[LANES][LIMBS]) { EACH z->v[i] = *x[i]; }
void mont_unpack(limb_t z[LANES][LIMBS], const element_t *x) { EACH *z[i] = x->v[i]; }
void mont_mul(element_t *z, const element_t *x, const element_t *y) {
  EACH z->v[i] = 1ull * x->v[i] * y->v[i] % *MODULUS;
}
void mont_fp2_mul(element_t *z, const element_t *x, const element_t *y) {
  EACH {
    const uint64_t p = *MODULUS, a = x[0].v[i], b = x[1].v[i], c = y[0].v[i], d = y[1].v[i];
    z[0].v[i] = (a * c + b * d % p * FP2_NONRESIDUE) % p, z[1].v[i] = (a * d + b * c) % p;
  }
}"""


def test_an_extension_in_lanes_with_its_own_nonresidue_is_timed(workbench):
    manifest = b'limb_bits = 32\nform = "plain"\nelement = true\nlanes = 4\nfp2_mul = true\nnonresidue = 11'
    suite = Suite.from_bundle(Bundle({"k/kernel.c": IN_LANES.encode(), "k/kernel.toml": manifest}), "tests")
    [rows] = bench(workbench(), suite, Selection(fields=["babybear"], ops=[Op.FP2_MUL]))
    assert [(row.reason, row.rank, row.proved) for row in rows] == [("", 1, None)] * 2
