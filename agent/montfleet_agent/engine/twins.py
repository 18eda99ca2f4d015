"""Finds, without compiling them, the builds that an edit has not reached, such as one to a macro that they ignore."""

from montfleet_agent.build.builder import Builder
from montfleet_core.suite.kernels import Kernel, Recipe
from montfleet_core.targets import Target


class Twins:
    def __init__(self, builder: Builder, target: Target) -> None:
        self._builder, self._target = builder, target
        self._others: dict[Recipe, Recipe] = {}
        self._is_worth_trying: dict[tuple[Kernel, str], bool] = {}

    def suspect(self, old: Recipe, new: Recipe) -> None:
        self._others |= {old: new, new: old}

    def of(self, recipe: Recipe) -> Recipe | None:
        """One that is sure to give the same machine code. None is sought if the variant's first field had none."""
        other = self._others.get(recipe)
        if other is None or not self._is_worth_trying.get((recipe.kernel, recipe.variant.name), True):
            return None
        are_alike = self._builder.preprocesses_alike(recipe, other, self._target)
        for each in recipe, other:
            self._is_worth_trying.setdefault((each.kernel, each.variant.name), are_alike)
        return other if are_alike else None
