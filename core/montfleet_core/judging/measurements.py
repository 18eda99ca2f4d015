"""Measurements: how fast a case ran, launch by launch."""

from typing import Annotated, Self

from pydantic import AliasChoices, Field, model_validator

from montfleet_core.judging.checks import Traits
from montfleet_core.model import Label, Model
from montfleet_core.suite.cases import Case

MAX_LAUNCHES = 4096

Nanoseconds = Annotated[float, Field(gt=0, lt=1e15)]
LogRatio = Annotated[float, Field(gt=-50, lt=50)]


class Launch(Model):
    """Base and head, interleaved under one draw of code and data addresses."""

    base_ns: Nanoseconds
    head_ns: Nanoseconds
    short: LogRatio  # ln(head/base) as a trimmed mean over pairs of slices, which sheds noise.
    long: LogRatio  # The same from the sums of slices, which keep costs that are paid rarely.


class Pairing(Model):
    launches: list[Launch] = Field(min_length=1, max_length=MAX_LAUNCHES)
    risk: float = Field(gt=0, lt=0.5)  # The chance that one of its intervals is wrong.


class RankingEntry(Model):
    """A case in a ranking, with its time in each launch of the run that they all shared."""

    case: Case
    build: Label
    traits: Traits
    launch_ns: list[Nanoseconds] = Field(min_length=1, max_length=MAX_LAUNCHES)
    subtraction_rate: float | None = Field(default=None, ge=0, le=1)


class RankingRun(Model):
    """One interleaved run of several kernels on one field and task."""

    # The second name is that in stored samples, and in updates that an older agent left unsent.
    entries: list[RankingEntry] = Field(min_length=1, validation_alias=AliasChoices("entries", "entrants"))

    @model_validator(mode="after")
    def _is_one_run(self) -> Self:
        if len({(each.case.field, each.case.task, len(each.launch_ns)) for each in self.entries}) > 1:
            raise ValueError("entries must share a field, a task and their launches")
        if len({each.case for each in self.entries}) < len(self.entries):
            raise ValueError("a case is entered twice")
        return self
