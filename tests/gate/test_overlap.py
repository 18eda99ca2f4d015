"""`overlap`: no part of montfleet makes a call that the manifest forbids."""

import json

import pytest

from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.runners import Runner, run_launches
from montfleet_agent.recommend.export.file import export
from montfleet_core.operations import PRODUCTS
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.overlap import Overlap
from tests.support.small_kernels import R_INVERSE, P, gated, recipe_of, source, suite_of

pytestmark = pytest.mark.usefixtures("lifter")

# It compares its pointers, so analysis follows each overlap too.
STRICT = """
#include "kernel.h"
#define CHECK(z, x, y) if ({forbidden}) __builtin_trap()
static limb_t product(uint64_t x, uint64_t y) {{ return x * y % {p} * {r_inverse} % {p}; }}
void mont_mul(limb_t z[1], const limb_t x[1], const limb_t y[1]) {{ CHECK(z, x, y); *z = product(*x, *y); }}
void mont_sqr(limb_t z[1], const limb_t x[1]) {{ CHECK(z, x, (limb_t *)0); *z = product(*x, *x); }}
void mont_add(limb_t z[1], const limb_t x[1], const limb_t y[1]) {{ CHECK(z, x, y); *z = (*x + *y) % {p}; }}
void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {{
  if (count) CHECK(z, x, y);
  for (size_t i = 0; i < count; i++) *z[i] = product(*x[i], *y[i]);
}}
"""
SPOILS_Y = "const limb_t first = *x; *(volatile limb_t *)z = 0; x = &first;"
MONTGOMERY = """
#include "kernel.h"
void mont_mul(limb_t z[1], const limb_t x[1], const limb_t y[1]) {
  const uint64_t first = *x;
  *(volatile limb_t *)z = 0;
  const uint64_t whole = first * *y, sum = (whole + (uint64_t)((limb_t)whole * MU) * *MODULUS) >> 32;
  *z = sum;
}
"""


def strict(allowed, more=""):
    forbidden = " || ".join(f"(void *){each[0]} == (void *){each[-1]}" for each in Overlap if each not in allowed)
    code = STRICT.format(forbidden=forbidden, p=P, r_inverse=R_INVERSE)
    return recipe_of({"kernel.c": code}, f"overlap = {json.dumps(allowed)}\n{more}")


def assert_sound(bench, recipe):
    """Through the gate, analysis, and every timed loop."""
    with bench.analysis_put_off():  # To prove a division would take long.
        bench.check([recipe], will_time=lambda _: False)
    assert bench[recipe].check.is_sound, bench[recipe].check
    analysis = bench.analyses.analyse(bench[recipe].build)
    # A batch's trap is code that has never run, and that leaves its constant time open.
    assert analysis.properties.constant_time or "goes one way" in analysis.properties.constant_time_reason, analysis
    tasks = (Task(op=op, workload=each) for op in (*PRODUCTS, *recipe.further_ops) for each in Workload)
    runners = [Runner(bench[recipe].build, task) for task in tasks]
    slices = [Slice(index, count, 1) for index in range(len(runners)) for count in (2, 4, 6)]
    run_launches(bench.device, runners, [bench.stopwatch.launch(runners, slices)], 1, 5)


@pytest.mark.parametrize(
    ("allowed", "more"), [([], "square = true\nadd = true"), (["z == y"], "batch = true"), (["z == x", "x == y"], "")]
)
def test_no_forbidden_call_is_made(workbench, allowed, more):
    assert_sound(workbench(), strict(allowed, more))


def test_nor_does_an_export_make_one(workbench, builder):
    recipe = strict(["z == x"])
    exported = export(builder.toolchain, recipe, recipe.contract, "fr", "", (), {})
    assert b"same memory: z == x." in exported.content
    assert_sound(workbench(), exported.recipe)


def test_a_fault_is_excused_only_by_forbidding_that_very_overlap(workbench):
    files = {"kernel.c": source(body=SPOILS_Y)}
    assert gated(workbench(), files).reason.startswith("mont_mul(y, x, y) returns a wrong value")
    assert gated(workbench(), files, 'overlap = ["z == y"]').status == "wrong"
    assert gated(workbench(), files, 'overlap = ["X=z", "x == y"]').status == "ok"


def test_a_proof_leaves_out_what_is_forbidden(workbench):
    bench = workbench()
    recipe = recipe_of({"kernel.c": MONTGOMERY}, 'reduction = "lazy"\noverlap = "z == x"')
    bench.check([recipe], will_time=lambda _: False)
    assert [each.properties.proved for each in bench.analyses.take_records()] == [True]


def test_a_bad_pair_is_named():
    assert "'z == x', 'z == y' or 'x == y'" in suite_of({"kernel.c": ""}, 'overlap = "r == a"').problems["k"]
