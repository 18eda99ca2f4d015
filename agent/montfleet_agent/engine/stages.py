"""How far a build's check has gone, and how far those of a whole run have."""

from collections.abc import Iterable
from enum import IntEnum

from montfleet_core.suite.kernels import Recipe


class Stage(IntEnum):
    """Each includes those before it."""

    GATE = 1
    ANALYSIS = 2
    PROOF = 3


class Countdown:
    def __init__(self, recipes: Iterable[Recipe] = ()) -> None:
        self._to_gate = set(recipes)
        self._to_prove = set(self._to_gate)
        self.total = len(self._to_gate)

    def note(self, recipe: Recipe, stage: Stage) -> None:
        self._to_gate.discard(recipe)
        if stage is Stage.PROOF:
            self._to_prove.discard(recipe)

    def __str__(self) -> str:
        gated, analysed = self.total - len(self._to_gate), self.total - len(self._to_prove)
        return f"{gated} of {self.total} builds gated, {analysed} analysed"
