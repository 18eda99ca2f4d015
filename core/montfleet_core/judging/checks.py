"""Checks: whether a build is right on a device, whatever is timed."""

from enum import StrEnum

from pydantic import Field

from montfleet_core.judging.profiles import Profile
from montfleet_core.model import Label, Model, Text
from montfleet_core.operations import Op
from montfleet_core.suite.manifest import Reduction


class Status(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    FAILED = "failed"
    SKIPPED = "skipped"

    @property
    def is_fault(self) -> bool:
        return self in (Status.WRONG, Status.FAILED)


class Counterexample(Model):
    """A call that went wrong. Numbers are in hex, with commas between the elements of one argument."""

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
    is_plain: bool = False


class Properties(Model):
    """What following a build's machine code showed. None: it could not be told. Each has a reason unless it is true."""

    proved: bool | None = None  # False only with a wrong answer: a failed proof shows no fault.
    proved_reason: Text = ""
    constant_time: bool | None = None
    constant_time_reason: Text = ""
    reentrant: bool | None = None
    reentrant_reason: Text = ""
    warning: Text = ""


class AnalysedBuild(Model):
    """A proof holds for the bounds that it was made for, and the same machine code may be offered under others."""

    build: Label
    input_bound: float
    output_bound: float
    properties: Properties
    profiles: dict[Label, Profile] = Field(default={}, max_length=256)  # By task.

    def __hash__(self) -> int:
        return hash((self.build, self.properties))


class Check(Model):
    """All that is known about whether one build is right on one device."""

    status: Status
    reason: Text = ""
    log: Text = ""
    counterexample: Counterexample | None = None
    build: Label | None = None  # The hash of its machine code.
    traits: Traits | None = None
    trapped: bool = False  # Its own instruction stopped it. A hang or a kill may be the machine's doing.

    @property
    def is_sound(self) -> bool:
        return self.status is Status.OK

    @property
    def is_lasting_fault(self) -> bool:
        """Whether it stands until the machine code changes, however often the build then passes.

        What analysis finds needs no such memory, since it is found every time.
        """
        return self.counterexample is not None or self.trapped

    def still_holds(self, traits: Traits, input_limit: int) -> bool:
        """Of a fault, under another promise for the same machine code. Only a narrower input bound can excuse it."""
        if self.traits and self.traits.input_bound <= traits.input_bound:
            return True
        if self.counterexample is None:
            return False
        operands = f"{self.counterexample.x},{self.counterexample.y}".split(",")
        return all(int(each, 16) < input_limit for each in operands)
