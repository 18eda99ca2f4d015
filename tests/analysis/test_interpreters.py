"""Given real operands, an interpreter must come to the real product: one wrong step would spoil it."""

import random
from pathlib import Path

import pytest

from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target

SUITE = Suite.from_folder(Path(__file__).parents[2] / "kernels")
BUILDS = [
    ("x86_64", "cios-adx", "default"),
    ("x86_64", "fips", "w64/branching"),
    ("aarch64", "cios-umulh", "default"),
    ("aarch64", "cios-umulh", "branching"),
    ("armv7", "cios", "w32"),
    ("wasm32", "cios", "w32/branching"),
]


@pytest.mark.parametrize(("target", "kernel", "variant"), BUILDS)
def test_it_computes_the_product(builder, target, kernel, variant):
    target, recipe = Target(target), SUITE.recipes[kernel, variant, "bn254-fr"]
    subject = Subject.of(builder.kernel(recipe, recipe.contract, target), target)
    layout, program, draw = subject.layout, program_of(subject), random.Random(1).randrange
    for x, y in [(layout.modulus - 1,) * 2, *((draw(layout.modulus), draw(layout.modulus)) for _ in range(5))]:
        machine = program.start(subject.call("mont_mul", (x, y)))
        machine.run()
        assert machine.memory.result == list(layout.encode([layout.product(x, y)]))
