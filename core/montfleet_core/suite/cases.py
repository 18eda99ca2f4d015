"""Cases: the things that are timed."""

from collections.abc import Collection
from enum import StrEnum

from montfleet_core.model import Label, Model
from montfleet_core.operations import Op

LIBRARY_PREFIX = "lib:"
DEFAULT_VARIANT = "default"
EVERY_FIELD = "*"  # Stands for the fields of a kernel whose manifest cannot be read.
WHOLE_SUITE = "(suite)"  # Stands for a kernel when no kernel of the suite can be read.

RecipeKey = tuple[str, str, str]  # A kernel, a variant and a field.


class Workload(StrEnum):
    CHAIN = "chain"  # Each product needs the one before: latency.
    BATCH = "batch"  # Independent products: throughput.


class Inputs(StrEnum):
    UNIFORM = "uniform"
    SMALL = "small"
    NEAR_P = "near-p"
    FULL_WIDTH = "full-width"
    RECORDED = "recorded"  # From a user's file.


GENERATED_INPUTS = tuple(kind for kind in Inputs if kind is not Inputs.RECORDED)


class Task(Model):
    """The work that a build is given."""

    op: Op = Op.MUL
    workload: Workload = Workload.CHAIN
    inputs: Inputs = Inputs.UNIFORM

    def __str__(self) -> str:
        return f"{self.op} {self.workload}" + ("" if self.inputs is Inputs.UNIFORM else f" {self.inputs}")


class Case(Model):
    kernel: Label
    variant: Label
    field: Label
    op: Op
    workload: Workload
    inputs: Inputs

    @classmethod
    def of(cls, recipe_key: RecipeKey, task: Task) -> "Case":
        kernel, variant, field = recipe_key
        return cls(kernel=kernel, variant=variant, field=field, **dict(task))

    @classmethod
    def of_unreadable(cls, kernel: str) -> "Case":
        """Stands for all the cases that it would have had."""
        return cls.of((kernel, DEFAULT_VARIANT, EVERY_FIELD), Task())

    @property
    def is_unreadable(self) -> bool:
        return self.field == EVERY_FIELD

    @property
    def recipe_key(self) -> RecipeKey:
        return self.kernel, self.variant, self.field

    @property
    def task(self) -> Task:
        return Task(op=self.op, workload=self.workload, inputs=self.inputs)

    def __str__(self) -> str:
        return f"{form_name(self.kernel, self.variant)} {self.field} {self.task}"


def form_name(kernel: str, variant: str) -> str:
    """A kernel and variant, as people read them."""
    return kernel if variant == DEFAULT_VARIANT else f"{kernel} {variant}"


def is_wanted(name: str, wanted: Collection[str]) -> bool:
    """Filters ignore letter case, and an empty one lets every name in."""
    return not wanted or name.lower() in map(str.lower, wanted)


def is_library(kernel: str) -> bool:
    """Whether it is an outside library that an agent's operator installed. No suite can hold such a name."""
    return kernel.startswith(LIBRARY_PREFIX)
