"""Selections: which of a suite's builds and cases a run covers."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from montfleet_core.errors import UserError, unknown_name
from montfleet_core.model import AnyCase, Label, Model, Name
from montfleet_core.operations import Op
from montfleet_core.suite.cases import GENERATED_INPUTS, WHOLE_SUITE, Case, Inputs, Task, Workload, is_wanted
from montfleet_core.suite.fields import BUILT_IN_FIELDS, HEADLINE_FIELDS
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.recordings import Recording

MAX_FILTER_LENGTH = 256
DEFAULT_BUDGET_SECONDS = 60
MAX_BUDGET_SECONDS = 3600


class Filters(Model):
    """What a user may ask for. An empty list leaves the choice to the default selection."""

    kernels: list[Label] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    variants: list[Label] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    fields: list[Name] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    ops: list[Annotated[Op, AnyCase]] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    workloads: list[Annotated[Workload, AnyCase]] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    inputs: list[Annotated[Inputs, AnyCase]] = Field(default=[], max_length=MAX_FILTER_LENGTH)
    full: bool = Field(default=False, description="Time every reduction, field and kind of input.")
    operands: Recording | None = Field(default=None, description="The pairs for the inputs `recorded`.")
    budget: int = Field(
        default=DEFAULT_BUDGET_SECONDS,
        ge=0,
        le=MAX_BUDGET_SECONDS,
        description="Seconds that each device may spend in all on going on with inconclusive cases.",
    )


class Selection(Filters):
    cases: list[Case] = []  # Exactly these, when the service looks again at something that it has seen.
    aliases: list[list[Label]] = []  # The names that each of their kernels has had, if it was renamed.

    def check_names(self, *suites: Suite) -> None:
        kernels = [kernel for suite in suites for kernel in suite.kernels.values()]
        for kind, wanted, known in (
            ("kernel", self.kernels, {name for suite in suites for name in (*suite.kernels, *suite.problems)}),
            ("variant", self.variants, {name for kernel in kernels for name in kernel.variants}),
            ("field", self.fields, {name for suite in suites for name in suite.fields}),
        ):
            for name in wanted:
                if not is_wanted(name, known):
                    raise unknown_name(kind, name, known)
        for op in self.ops:
            recipes = (recipe for suite in suites for recipe in suite.recipes.values())
            if not op.is_product and not any(op in recipe.timed_ops and self.allows(recipe) for recipe in recipes):
                raise UserError(f"no kernel that was asked for offers {op}. One does so with `{op} = true`")
        if (Inputs.RECORDED in self.inputs) != (self.operands is not None):
            raise UserError("the inputs `recorded` and a file of operands go together")
        if self.operands and not self.fields:
            raise UserError(f"{self.operands.name}: name the field that these operands belong to")
        if self.operands:
            for field in (field for suite in suites for field in suite.fields.values() if field.name in self.fields):
                self.operands.check_range(field)
        if not self.tasks():
            raise UserError("a chain forgets its inputs: only batches take inputs other than uniform")

    def problems_in(self, suite: Suite) -> dict[str, str]:
        """Why each of the kernels that it asks about cannot be read."""
        if self.cases:
            return {name: problem for name, problem in suite.problems.items() if Case.of_unreadable(name) in self.cases}
        return suite.problems_among(self.kernels)

    def refuse_new_problems(self, base: Suite | None, head: Suite) -> None:
        """Whoever waits for an answer can mend their own manifest at once. One that came from the base is judged."""
        for name, problem in self.problems_in(head).items():
            if name == WHOLE_SUITE or not (base and name in base.problems):
                raise UserError(problem)

    def allows(self, recipe: Recipe) -> bool:
        """Whether the filters let the recipe in at all."""
        if self.cases:
            return bool(self.tasks_for(recipe))
        return (
            is_wanted(recipe.kernel.name, self.kernels)
            and is_wanted(recipe.variant.name, self.variants)
            and (recipe.field.name in self.fields if self.fields else recipe.is_usual)
            and (not self.ops or not set(self.ops).isdisjoint(recipe.timed_ops))
        )

    def features(self, recipe: Recipe) -> bool:
        """Whether the recipe is timed in every run, and not just checked when it changes."""
        has_variant = self.full or bool(self.cases or self.variants) or recipe.variant.is_primary
        return self.allows(recipe) and has_variant and self.times_field(recipe)

    def times_field(self, recipe: Recipe) -> bool:
        name = recipe.field.name
        is_named = bool(self.cases or self.fields or recipe.variant.settings.fields)
        return self.full or is_named or name in HEADLINE_FIELDS or name not in BUILT_IN_FIELDS

    def tasks(self, offered: Collection[Op] = tuple(Op)) -> list[Task]:
        inputs = self.inputs or (GENERATED_INPUTS if self.full else [Inputs.UNIFORM])
        return [
            Task(op=op, workload=workload, inputs=kind)
            for op in dict.fromkeys(self.ops or Op)
            if op in offered
            for workload in dict.fromkeys(self.workloads or Workload)
            for kind in dict.fromkeys(inputs)
            if workload is Workload.BATCH or kind is Inputs.UNIFORM
        ]

    def tasks_for(self, recipe: Recipe) -> list[Task]:
        if not self.cases:
            return self.tasks(recipe.timed_ops)
        keys = [(name, recipe.variant.name, recipe.field.name) for name in recipe.kernel.names]
        tasks = dict.fromkeys(case.task for case in self.cases if case.recipe_key in keys)
        return [task for task in tasks if task.op in recipe.timed_ops]

    @property
    def has_every_kernel(self) -> bool:
        return not (self.kernels or self.variants or self.cases)
