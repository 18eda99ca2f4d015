"""WASM's wide arithmetic: analysis and proofs must make of each instruction what a real browser does."""

import random
from pathlib import Path

import pytest

from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.analysis.proof.nodes import OPAQUE
from montfleet_agent.analysis.proof.recording.calls import RecordedCall
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of
from montfleet_agent.engine.bench import check
from montfleet_agent.gate.check import run_operands
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.recommend.export.file import export
from montfleet_core.judging.checks import Status
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import FIELDS_FILE, Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import WIDE_ARITHMETIC, Target

KERNELS = Path(__file__).parents[2] / "kernels"
NAMES = "i64.add128", "i64.sub128", "i64.mul_wide_s", "i64.mul_wide_u"
MANIFEST = f'limb_bits = 64\ntargets = {{ wasm32 = ["{WIDE_ARITHMETIC}"] }}'
# Each starts with four words on the stack, and leaves two.
STEPS = [
    "i64.add128",
    "i64.sub128",
    "i64.mul_wide_s; i64.add128",
    "i64.mul_wide_u; i64.sub128",
    "block (i64, i64, i64, i64) -> (i64, i64); i64.mul_wide_u; br 0; end_block",
    "i32.const 0; if (i64, i64, i64, i64) -> (i64, i64); i64.add128; else; i64.sub128; end_if",
    "i32.const 3; local.set %2; loop (i64, i64) -> (i64, i64); i64.mul_wide_s;"
    " local.get %2; i32.const 1; i32.sub; local.tee %2; br_if 0; end_loop; i64.add128",
    "call two_results",
]
KERNEL = r"""#include "kernel.h"
__asm__(".functype two_results (i64, i64, i64, i64) -> (i64, i64)\n"
        ".section .text.two_results,\"\",@\n two_results:\n"
        ".functype two_results (i64, i64, i64, i64) -> (i64, i64)\n"
        "local.get 0\n local.get 1\n local.get 2\n local.get 3\n i64.mul_wide_u\n return\n end_function");
#define STEP(code)                                                                                                  \
    __asm__ volatile("local.get %%3\n local.get %%4\n local.get %%5\n local.get %%6\n" code                         \
                     "\n local.set %%1\n local.set %%0"                                                             \
                     : "=&r"(low), "=&r"(high), "=&r"(count) : "r"(x[0]), "r"(x[1]), "r"(y[0]), "r"(y[1]));         \
    lows = lows * 0x9e3779b1 + (lows >> 9) + low, highs = highs * 0x9e3779b1 + (highs >> 9) + high;
void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {
    limb_t low, high, lows = 0, highs = 0;
    int count;
    %s
    z[0] = lows, z[1] = highs, z[2] = z[3] = 0;
}
"""


def test_the_interpreter_and_the_recording_give_what_the_browser_does(build, device):
    source = KERNEL % "\n".join('STEP("{}")'.format(step.replace(";", r"\n")) for step in STEPS)
    built = build(source, MANIFEST, "wasm32")
    assert set(NAMES) <= set(listing_of(built, Target.WASM32).split())
    subject, draw = Subject.of(built, Target.WASM32), random.Random(1)
    program, layout = program_of(subject), subject.layout
    [[path]] = RecordedCall(subject, program, subject.call("mont_mul")).products
    assert OPAQUE not in {node.operation for node in path.circuit.nodes}
    edges = [(2**128 - 1, 2**128 - 1), (2**127 + 2**63, 2**127 + 2**63), (2**64, 2**127 + 1)]
    for x, y in [*edges, *((draw.getrandbits(128), draw.getrandbits(128)) for _ in range(4))]:
        with pytest.raises(Wrong) as wrong:
            run_operands(device("chromium-wide"), "wide", x, y, built)
        returned = int(wrong.value.counterexample.returned, 16)
        words = path.circuit.run(path.limbs_for((x, y), layout))
        assert [words[node] for node in path.result] == list(layout.split(returned))
        machine = program.start(subject.call("mont_mul", (x, y)))
        machine.run()
        assert machine.memory.result == list(layout.encode([returned]))


def test_a_secret_is_followed_into_the_high_word(analyse_c):
    table = "static const volatile limb_t table[4] = {3, 1, 4, 1};"
    body = "extra = table[(unsigned __int128)*(const uint64_t *)x * 0x9e3779b97f4a7c15 >> 126];"
    analysis = analyse_c(body, "wasm32", table, features=[WIDE_ARITHMETIC])
    assert "its address" in analysis.broken_promise


def test_a_kernel_that_uses_it_must_say_so(build, analyser):
    source = """#include "kernel.h"
    __attribute__((target("wide-arithmetic"))) void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {
        z[0] = (unsigned __int128)x[0] * y[0] >> 64, z[1] = z[2] = z[3] = 0;
    }"""
    analysis = analyser("wasm32").analyse(build(source, "limb_bits = 64", "wasm32"))
    assert f"needs {WIDE_ARITHMETIC}, which the manifest" in analysis.misconduct


def test_the_tuned_kernel_is_proved_on_awkward_moduli_and_exports(workbench, builder):
    moduli = {"shortest-and-fullest": 2**127 - 1, "limb-of-zero": 2**190 + 129}
    files = Bundle.from_folder(KERNELS).files
    files = {name: content for name, content in files.items() if name.startswith(("common/", "wide-jumps/"))}
    files[FIELDS_FILE] = "".join(f'{name} = "{modulus}"\n' for name, modulus in moduli.items()).encode()
    suite, bench = Suite.from_bundle(Bundle(files), "kernels"), workbench("chromium-wide")
    rows = check(bench, suite, Selection(fields=[*moduli]))
    assert [(row.status, row.proved, row.constant_time) for row in rows] == [(Status.OK, True, True)] * 2

    recipe = suite.recipes["wide-jumps", "default", "shortest-and-fullest"]
    exported = export(builder.toolchain, recipe, recipe.contract, "fr", "", [], {})
    assert b"wasm32, with -mwide-arithmetic" in exported.content
    with bench.analysis_put_off():
        bench.check([exported.recipe], will_time=lambda _: False)
    assert bench[exported.recipe].check.is_sound
