"""Evidence: what a device found out, before anyone has judged it."""

from typing import Self

from pydantic import model_validator

from montfleet_core.judging.checks import Check
from montfleet_core.judging.measurements import Pairing, RankingEntry
from montfleet_core.model import Label, Model, Text
from montfleet_core.suite.cases import Case


class Evidence(Model):
    """All that one device found out about one case."""

    case: Case
    head: Check | None  # None: only the base has this case.
    base: Check | None = None
    former_names: list[Label] = []
    pairing: Pairing | None = None
    alone: RankingEntry | None = None  # The head's own time, where it was not paired.
    leader: RankingEntry | None = None  # The fastest other kernel of its kind in that run.
    untimed_because: Text = ""
    weakened: Text = ""  # How it promises less than in the base.
    is_edited_unseen: bool = False  # If the base cannot be read or built, the head is more than its repair.

    @model_validator(mode="after")
    def _has_no_time_without_a_right_answer(self) -> Self:
        if (self.pairing or self.alone) and not (self.head and self.head.is_sound):
            raise ValueError("only a build that passed the gate has a time")
        if self.leader and not (self.alone and len(self.alone.launch_ns) == len(self.leader.launch_ns)):
            raise ValueError("the leader must come from the same run")
        return self
