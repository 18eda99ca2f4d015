"""An edit to one function moves no other within its cache line, and alignment that a kernel asks for is kept."""

import pytest

from montfleet_agent.analysis.link_map import LinkMap
from montfleet_agent.build.builder import Builder
from montfleet_agent.build.linked import Linked
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target

SOURCE = """#include "kernel.h"
MF_CALLED {attribute} static void helper(volatile limb_t *z) {{ z[0] = z[1] = 3; }}
void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {{ helper(z), z[2] = x[0] * y[0]; }}
"""


def built(target, attribute=""):
    files = {"k/kernel.toml": b"limb_bits = 32", "k/kernel.c": SOURCE.format(attribute=attribute).encode()}
    recipe = Suite.from_bundle(Bundle(files), "kernels").recipes["k", "default", "bn254-fr"]
    return Builder.for_this_machine().kernel(recipe, recipe.contract, target)


@pytest.mark.parametrize("target", [Target.X86_64, Target.ARMV7])
def test_functions_lie_whole_lines_apart_and_the_image_can_still_take_every_position(target):
    build = built(target)
    starts = [piece.start for piece in LinkMap(build.link_map, {}).pieces if piece.section == ".text"]
    assert len(starts) > 3
    assert {start % 64 for start in starts} == {0}
    assert Linked(build.image).alignment <= 16


@pytest.mark.parametrize("alignment", [32, 256])
def test_an_alignment_that_was_asked_for_is_kept(alignment):
    build = built(Target.X86_64, f"__attribute__((aligned({alignment})))")
    [helper] = (piece for piece in LinkMap(build.link_map, {}).pieces if piece.name == "helper")
    assert (helper.start % alignment, Linked(build.image).alignment) == (0, alignment)
