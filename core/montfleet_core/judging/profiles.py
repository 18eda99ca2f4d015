"""A profile: what a build does for one task, counted from its machine code. It explains a time, and judges nothing."""

from enum import StrEnum

from pydantic import Field

from montfleet_core.model import Model


class InstructionKind(StrEnum):
    MULTIPLY = "multiply"
    ADD = "add"  # With subtractions and comparisons.
    LOGIC = "logic"  # With shifts.
    SELECT = "select"
    LOAD = "load"
    STORE = "store"
    MOVE = "move"
    BRANCH = "branch"
    OTHER = "other"


class Profile(Model):
    instructions: dict[InstructionKind, float]  # Executed for one result.
    code_bytes: int = Field(ge=0)  # Of the functions that it enters.
    stack_bytes: int = Field(ge=0)

    @property
    def total(self) -> float:
        return round(sum(self.instructions.values()), 1)


def profile_key(op: str, workload: str) -> str:
    """`dash.results` makes the same."""
    return f"{op} {workload}"
