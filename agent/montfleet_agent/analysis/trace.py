"""What following a build showed. It holds for the machine code, on any device and under any promise."""

from typing import Self

from montfleet_core.judging.checks import Properties
from montfleet_core.judging.profiles import Profile
from montfleet_core.model import Model


class Blame(Model):
    entry: str
    position: int
    instruction: str
    what: str
    source_line: str | None = None

    def __str__(self) -> str:
        place = self.source_line or f"{self.position:#x}"
        return f"{self.entry}, at `{self.instruction}` ({place}): {self.what}"


class Trace(Model):
    """Each is the first that was met."""

    misconduct: Blame | None = None
    leak: Blame | None = None
    static_write: str | None = None
    keeps_state: bool = False  # A later call may take another path than the one that was followed.
    unfollowed: str | None = None  # Why some call was not followed to its end.
    warning: str = ""
    profiles: dict[str, Profile] = {}  # By entry point.

    @classmethod
    def not_followed(cls, reason: str) -> Self:
        return cls(unfollowed=reason)

    @property
    def properties(self) -> Properties:
        """Nothing is true unless every call was followed to its end."""
        doubt = self.unfollowed or ("it was not followed past its fault" if self.misconduct else "")
        kept_state = "its path may depend on data that it keeps between calls" if self.keeps_state else ""
        constant_time, constant_time_reason = _finding(str(self.leak or ""), doubt or kept_state)
        reentrant, reentrant_reason = _finding(self.static_write or "", doubt)
        return Properties(
            constant_time=constant_time,
            constant_time_reason=constant_time_reason,
            reentrant=reentrant,
            reentrant_reason=reentrant_reason,
            warning=self.warning,
        )


class Proof(Model):
    gap: str | None = None  # Why there is none.
    failing_operands: list[str] = []  # In hexadecimal: x and y, or x alone. They have not been run.
    is_out_of_reach: bool = False  # The gap is an operation that no proof covers, and the others are proved.
    writes_static_data: bool = False  # On some path.

    @property
    def covers_all_it_can(self) -> bool:
        return self.gap is None or self.is_out_of_reach

    def added_to(self, properties: Properties) -> Properties:
        """Only a proof follows every path of a build that leaks."""
        found: dict[str, object] = {"proved_reason": self.gap} if self.gap else {"proved": True}
        if properties.reentrant and properties.constant_time is False and (self.gap or self.writes_static_data):
            found |= {"reentrant": None, "reentrant_reason": "it may write to static data for other operands"}
        return properties.model_copy(update=found)


def _finding(against: str, doubt: str) -> tuple[bool | None, str]:
    if against:
        return False, against
    return (None, doubt) if doubt else (True, "")
