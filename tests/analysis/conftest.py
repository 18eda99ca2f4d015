from importlib.util import find_spec

import pytest

from montfleet_agent.analysis.analyser import Analyser
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target
from tests.conftest import missing

# Analysis does not look at the arithmetic, so there is none.
C_KERNEL = """#include "kernel.h"
{declarations}
void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {{
    limb_t extra = 0;
    {body}
    for (int i = 0; i < LIMBS; i++) z[i] = x[i] ^ y[i] ^ extra;
}}
"""
ASSEMBLY_KERNEL = """#include "kernel.h"
__asm__("{directives}.text; .globl mont_mul; .type mont_mul, %function; mont_mul: {body}; {ending}");
"""
DIRECTIVES = {"x86_64": ".intel_syntax noprefix; ", "aarch64": "", "armv7": ".arm; .fpu neon; "}
ENDINGS = {"x86_64": "ret; .att_syntax", "aarch64": "ret", "armv7": "bx lr"}


@pytest.fixture
def build(builder):
    def of_source(source, manifest, target="x86_64", field="bn254-fr"):
        files = {"k/kernel.c": source.encode(), "k/kernel.toml": manifest.encode()}
        recipe = Suite.from_bundle(Bundle(files), "tests").recipes["k", "default", field]
        return builder.kernel(recipe, recipe.contract, Target(target))

    return of_source


@pytest.fixture
def analyser(builder):
    return lambda target="x86_64": Analyser(builder, builder.cache, Target(target))


@pytest.fixture(autouse=True)
def decoders(lifter):
    if not find_spec("iced_x86"):
        missing("these tests read x86 code, and only an x86 machine installs its decoder")


@pytest.fixture
def analyse(build, analyser):
    def of_source(source, target, features=(), reduction="branch-free", settings=""):
        manifest = f'limb_bits = 32\nreduction = "{reduction}"\n{settings}\n[targets]\n{target} = {list(features)}'
        return analyser(target).analyse(build(source, manifest, target))

    return of_source


@pytest.fixture
def analyse_c(analyse):
    """The body is on line 5."""

    def of_body(body, target, declarations="", **promise):
        return analyse(C_KERNEL.format(body=body, declarations=declarations), target, **promise)

    return of_body


@pytest.fixture
def analyse_assembly(analyse):
    def of_body(body, target, **promise):
        source = ASSEMBLY_KERNEL.format(directives=DIRECTIVES[target], body=body, ending=ENDINGS[target])
        return analyse(source, target, **promise)

    return of_body
