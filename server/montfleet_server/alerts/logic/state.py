"""What the alert logic is told."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from montfleet_core.judging.verdicts import Verdict


@dataclass(frozen=True)
class CommitRef:
    sha: str
    position: int | None  # None: it is not on main any more.

    @property
    def order(self) -> int:
        return -1 if self.position is None else self.position


@dataclass(frozen=True)
class Size:
    """How bad a regression is, from one run."""

    reason: str
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None

    @property
    def interval(self) -> tuple[float | None, float | None]:
        return self.change_low, self.change_high


@dataclass(frozen=True)
class Answer:
    """What a job said of one case."""

    verdict: Verdict
    size: Size
    threshold: float
    build: str | None = None
    base_build: str | None = None  # Only if the base was sound.
    base_is_faulty: bool = False
    is_proof: bool = False  # A counterexample or a bad manifest needs no second run.

    @property
    def is_sound(self) -> bool:
        return self.build is not None and not self.verdict.is_fault and self.verdict is not Verdict.SKIPPED


@dataclass(frozen=True)
class FindingState:
    """A series' part in an alert."""

    id: int
    kind: Verdict
    is_accepted: bool
    good: CommitRef | None
    good_build: str | None
    bad: CommitRef
    checked_build: str | None  # The last build that was shown to have the regression still.
    checked_at: CommitRef  # The last commit that was.
    size: Size  # What was left of it there.
    first_change: float | None
    earlier_gains: float  # What earlier slow-downs have lost since `good`, which makes the head look better against it.
    is_fixed: bool = False

    @property
    def has_left_main(self) -> bool:
        return self.bad.position is None

    @property
    def has_grown(self) -> bool:
        return (self.size.change or 0) > (self.first_change or 0)


@dataclass(frozen=True)
class SeriesState:
    id: int
    latest: CommitRef | None = None
    latest_build: str | None = None
    anchor: CommitRef | None = None
    anchor_build: str | None = None
    settled_build: str | None = None
    broken_as: Verdict | None = None
    findings: tuple[FindingState, ...] = ()

    @property
    def standing_findings(self) -> list[FindingState]:
        return [finding for finding in self.findings if not finding.is_fixed]

    def anchored_at(self, commit: CommitRef, build: str | None) -> Self:
        return replace(self, anchor=commit, anchor_build=build, settled_build=None)


@dataclass(frozen=True)
class Observation:
    """A series, with all that is new about it."""

    series: SeriesState
    answer: Answer | None = None
    is_gone: bool = False  # The job's head can be read, and does not have the case.
    last_sound: CommitRef | None = None  # Where it last had a sound build, if the base's is faulty too.
    before_step: CommitRef | None = None  # A commit from before a step up in its times, if one has just been found.
    edited: Collection[int] = ()  # The accepted faults whose kernel's files the head has changed.
    undone: Mapping[int, float] = field(
        default_factory=dict
    )  # How far it takes back each of several slow-downs' edits.


@dataclass(frozen=True)
class EndedJob:
    head: CommitRef
    base: CommitRef | None
    is_filtered: bool = False
    is_timed: bool = True
    is_finished: bool = True  # If it was cut short, or its device is retired, that is asked nothing more.

    def is_current_for(self, series: SeriesState) -> bool:
        """An answer about an old commit says nothing about main as it is now."""
        if self.head.position is None:
            return False
        return series.latest is None or series.latest.order <= self.head.order
