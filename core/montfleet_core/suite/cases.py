"""Cases: the things that are timed."""

from enum import StrEnum

from montfleet_core.model import Label, Model
from montfleet_core.operations import Op

LIBRARY_PREFIX = "lib:"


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
    def of(cls, recipe_key: tuple[str, str, str], task: Task) -> "Case":
        kernel, variant, field = recipe_key
        return cls(kernel=kernel, variant=variant, field=field, **dict(task))

    @property
    def recipe_key(self) -> tuple[str, str, str]:
        return self.kernel, self.variant, self.field

    @property
    def task(self) -> Task:
        return Task(op=self.op, workload=self.workload, inputs=self.inputs)

    def __str__(self) -> str:
        return f"{form_name(self.kernel, self.variant)} {self.field} {self.task}"


def form_name(kernel: str, variant: str) -> str:
    """A kernel and variant, as people read them."""
    return kernel if variant == "default" else f"{kernel} {variant}"


def is_library(kernel: str) -> bool:
    """Whether it is an outside library that an agent's operator installed. No suite can hold such a name."""
    return kernel.startswith(LIBRARY_PREFIX)
