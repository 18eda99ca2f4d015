"""Checks: whether a build is right on a device."""

from enum import StrEnum

from pydantic import Field

from montfleet_core.model import Label, Model, Text
from montfleet_core.operations import Op
from montfleet_core.suite.manifest import Reduction


class Status(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    FAILED = "failed"
    SKIPPED = "skipped"


class Counterexample(Model):
    """A call that went wrong. Numbers are in hex."""

    op: Op
    call: Label
    family: Label
    x: Text
    y: Text
    expected: Text
    returned: Text


class Traits(Model):
    """What must be alike before two times can be set side by side."""

    reduction: Reduction
    lanes: int = Field(ge=1, le=16)
    input_bound: float  # As multiples of p.
    output_bound: float


class Check(Model):
    """How one build fared on one device."""

    status: Status
    reason: Text = ""
    log: Text = ""
    counterexample: Counterexample | None = None
    build: Label | None = None  # The hash of its machine code.
    traits: Traits | None = None

    @property
    def is_sound(self) -> bool:
        return self.status is Status.OK
