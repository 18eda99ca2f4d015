"""Kernels of one limb, which are quick to build and to gate."""

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite

P = 2**31 - 19
R_INVERSE = pow(2**32, -1, P)
MANIFEST = 'limb_bits = 32\nfields = "small"\n'
PRODUCT = f"(uint64_t)*x * *y % {P} * {R_INVERSE} % {P}"


def source(before="", body="", name="mont_mul"):
    signature = f"void {name}(limb_t z[1], const limb_t x[1], const limb_t y[1])"
    return f'{before}\n#include "kernel.h"\n{signature} {{\n{body}\n*z = {PRODUCT};\n}}\n'


def suite_of(files, manifest=""):
    """Of the one kernel `k`. Paths are from its folder."""
    named = {"k/kernel.toml": MANIFEST + manifest, "fields.toml": f'small = "{P}"'}
    named |= {name[3:] if name.startswith("../") else f"k/{name}": content for name, content in files.items()}
    encoded = {name: content if isinstance(content, bytes) else content.encode() for name, content in named.items()}
    return Suite.read_in_this_process(Bundle(encoded), "kernels")


def recipe_of(files, manifest=""):
    suite = suite_of(files, manifest)
    suite.require_readable()
    return suite.recipes["k", "default", "small"]


def gated(workbench, files, manifest=""):
    """With no analysis."""
    recipe = recipe_of(files, manifest)
    with workbench.analysis_put_off():
        workbench.check([recipe], will_time=lambda _: False)
    return workbench[recipe].check
