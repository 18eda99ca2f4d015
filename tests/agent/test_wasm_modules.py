"""`kernel.wasm`: a module that was built elsewhere."""

import pytest

from montfleet_agent.analysis.analyser import listing_of
from montfleet_core.targets import Target
from tests.support.small_kernels import R_INVERSE, P, gated, recipe_of

# It has a stack, data, a table, an import, and something to set up.
LIBRARY = f"""
typedef unsigned long long wide;
__attribute__((import_module("host"), import_name("report"))) void report(int);
static wide reduce(wide value) {{ return value % {P}; }}
static wide (*volatile step)(wide) = reduce;
static volatile unsigned inverse;
__attribute__((export_name("_initialize"))) void initialize(void) {{ inverse = {R_INVERSE}; }}
__attribute__((export_name("NAME"))) void product(unsigned *z, const unsigned *x, const unsigned *y) {{
  volatile wide on_stack = step((wide)*x * *y);
  if (*x >= {P}) report(*x);
  *z = step(on_stack * inverse);
}}
"""
GLUE = """
#include "kernel.h"
void fp_mul(limb_t *, const limb_t *, const limb_t *);
void mont_mul(limb_t z[1], const limb_t x[1], const limb_t y[1]) { fp_mul(z, x, y); }
"""


@pytest.fixture
def module(builder, tmp_path):
    def make(name="mont_mul", *options, code=LIBRARY):
        (tmp_path / "library.c").write_text(code.replace("NAME", name))
        made = builder.toolchain.compile(tmp_path, "library.c", Target.WASM32, ())
        return builder.toolchain.link(tmp_path, [made], ["wasm-ld", "--no-entry", *options])

    return make


def test_a_module_is_judged_as_it_is(workbench, module):
    files = {"kernel.wasm": module()}
    assert gated(workbench("node"), files).status == "ok"
    assert gated(workbench("host"), files).reason == "it is written for wasm32, not x86_64"
    faulty = module(code=LIBRARY.replace("*x * *y", "*x * *x"))
    assert gated(workbench("node"), {"kernel.wasm": faulty}).status == "wrong"


def test_c_may_call_an_export_of_another_name_and_the_memory_may_be_imported(workbench, module):
    check = gated(workbench("node"), {"kernel.wasm": module("fp_mul", "--import-memory"), "kernel.c": GLUE})
    assert check.status == "ok", check


def test_a_listing_has_the_modules_own_functions(builder, module):
    recipe = recipe_of({"kernel.wasm": module()})
    assert "i64.rem_u" in listing_of(builder.kernel(recipe, recipe.contract, Target.WASM32), Target.WASM32)


def test_what_is_wrong_with_a_module_is_named(workbench, module):
    causes = {
        "is not a WebAssembly module": b"(module)",
        "is cut short or damaged": module()[:40],
        "exports no function mont_mul. Its first exports are: _initialize, fp_mul": module("fp_mul"),
        "exports mont_mul with other types": module(code='__attribute__((export_name("NAME"))) void f(int) {}'),
    }
    for cause, content in causes.items():
        check = gated(workbench("node"), {"kernel.wasm": content})
        assert check.status == "failed"
        assert check.reason.startswith(f"does not link: kernel.wasm {cause}")
