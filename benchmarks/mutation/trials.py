"""Tries a mutant on one build after another, until the gate rejects it."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

from benchmarks.mutation.mutants import Mutant
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.devices.device import Device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.gate.check import SheetSource, run_gate
from montfleet_agent.gate.inputs import UNIFORM, Row
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.gate.sheet import Sheet, write_sheet
from montfleet_agent.harness.protocol import Crash
from montfleet_core.errors import UserError
from montfleet_core.operations import Op
from montfleet_core.suite.contract import Contract, Refusal
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.manifest import Reduction

# No spare bit, one, two; six limbs; and zero divisors, without which no reduced product comes to exactly p.
FIELDS = ("bn254-fr", "secp256k1-fp", "bls12-381-fr", "bls12-381-fq", "composite")
COMPOSITE = 15 * (2**250 - 207)
MOST_BUILDS = 100
BUILDS_FOR_AN_EQUIVALENT = 3  # Enough to expose a careless argument.
RANDOM_ROWS = 10_000

_gate_sheet = cache(write_sheet)  # Mutants roam over more layouts than the gate's own cache holds.


class Subject(NamedTuple):
    recipe: Recipe
    device: Device

    @property
    def traits(self) -> list[object]:
        """In pairs, since a fault may need, say, both a branching reduction and a full-width modulus."""
        recipe, variant = self.recipe, self.recipe.variant
        singles = recipe.kernel, variant.limb_bits, variant.reduction, recipe.field.name, self.device
        return list(combinations(singles, 2))

    def __str__(self) -> str:
        return f"{self.recipe} on {self.device.info.name}"


@dataclass(frozen=True)
class Rejection:
    subject: Subject
    fault: Wrong | Crash
    passes_random_tests: bool


class Trials:
    def __init__(self, suite: Suite, devices: Sequence[Device], builder: Builder) -> None:
        self._builder, self._passed = builder, set[object]()
        self._subjects = [
            Subject(recipe, device)
            for device in devices
            for recipe in suite.recipes.values()
            if recipe.field.name in FIELDS
            and recipe.variant.reduction is not Reduction.LAZY  # Those only leave lines out.
            and not isinstance(Workbench(device, builder).fingerprint(recipe), Refusal)
        ]

    def run(self, mutants: Sequence[Mutant], equivalents: set[Mutant]) -> dict[Mutant, Rejection | None]:
        """For the mutants of one file."""
        able = [each for each in self._subjects if mutants[0].path in each.recipe.kernel.sources.files]
        subjects, fates = list(_most_varied(able)), dict[Mutant, Rejection | None]()
        for mutant in mutants:
            tried = subjects[:BUILDS_FOR_AN_EQUIVALENT] if mutant in equivalents else subjects
            fates[mutant] = rejection = next(filter(None, (self._try(mutant, subject) for subject in tried)), None)
            if rejection:  # The next line is likely to be compiled into the same build.
                subjects.insert(0, subjects.pop(subjects.index(rejection.subject)))
        return fates

    def _try(self, mutant: Mutant, subject: Subject) -> Rejection | None:
        recipe, device = subject
        try:
            build = self._build(mutant.applied_to(recipe), device)
        except BuildError as error:
            raise UserError(f"{mutant}: this mutant {error.reason}") from None
        if not (fault := self._fault(build, device)):
            return None
        if own_fault := self._fault(self._build(recipe, device), device):
            raise UserError(f"{subject} fails before any mutation: {own_fault.reason}")
        return Rejection(subject, fault, passes_random_tests=not self._fault(build, device, _random_sheet))

    def _build(self, recipe: Recipe, device: Device) -> Build:
        assert isinstance(recipe.contract, Contract)
        return self._builder.kernel(recipe, recipe.contract, device.info.target)

    def _fault(self, build: Build, device: Device, sheets: SheetSource = _gate_sheet) -> Wrong | Crash | None:
        # A mutant of a line that this build does not use has the original's machine code, which is gated once.
        if (trial := (build.hash, build.recipe.key, sheets)) not in self._passed:
            try:
                run_gate(device, build, sheets)
            except (Wrong, Crash) as fault:
                return fault
            self._passed.add(trial)
        return None


def _most_varied(subjects: list[Subject]) -> Iterator[Subject]:
    """Each as unlike the earlier ones as can be, so that a fault which needs certain traits is soon met."""
    uses, waiting = Counter[object](), {subject: subject.traits for subject in subjects}
    for _ in range(min(len(subjects), MOST_BUILDS)):
        subject = min(waiting, key=lambda each: sum(uses[trait] for trait in waiting[each]))
        uses.update(waiting.pop(subject))
        yield subject


@cache
def _random_sheet(layout: Layout, limit: int, op: Op) -> Sheet:
    draw = random.Random(f"{layout} {op}").randrange
    xs = [draw(limit) for _ in range(RANDOM_ROWS)]
    return Sheet.of(layout, [Row(UNIFORM, x, draw(limit) if op.definition.widths.y else x) for x in xs], op)
