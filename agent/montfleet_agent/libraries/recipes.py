"""What a library is built for."""

from collections.abc import Iterator

from montfleet_core.suite.contract import Contract
from montfleet_core.suite.fields import BUILT_IN_FIELDS, FIELDS_ON_REQUEST
from montfleet_core.suite.kernels import Kernel, Recipe
from montfleet_core.targets import Target

FIELDS = BUILT_IN_FIELDS | FIELDS_ON_REQUEST


def served_by(kernel: Kernel) -> Iterator[tuple[Recipe, Target]]:
    for field in FIELDS.values():
        for recipe in kernel.recipes_on(field):
            if isinstance(recipe.contract, Contract):
                yield from ((recipe, target) for target in recipe.variant.settings.targets)
