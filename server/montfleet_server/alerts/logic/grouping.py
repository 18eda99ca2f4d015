"""One alert for each regression, whatever the order in which cases and devices report it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.suite.cases import RecipeKey
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.logic.state import CommitRef, SeriesState


@dataclass(frozen=True)
class Cause:
    blame: Blame
    commit: CommitRef
    since: CommitRef | None
    signature: tuple[str, str]  # The commit's author and subject.

    @property
    def positions(self) -> range:
        """Those on main at which it may lie."""
        if self.blame is Blame.COMMIT:
            return range(self.commit.order, self.commit.order + 1)
        return range(self.since.order + 1 if self.since else 0, self.commit.order + 1)

    def overlaps(self, other: "Cause") -> bool:
        own, theirs = self.positions, other.positions
        return max(own.start, theirs.start) < min(own.stop, theirs.stop)

    def is_sharper_than(self, other: "Cause") -> bool:
        return other.commit.position is None or len(self.positions) < len(other.positions)


@dataclass(frozen=True)
class KnownAlert:
    """One of the same kind, which is not fixed or has the same commit."""

    id: int
    cause: Cause
    kernels: Collection[str]
    builds: Collection[str]

    def was_rewritten_as(self, cause: Cause, build: str | None) -> bool:
        """A rebase keeps a commit's author and subject, and a rewording keeps its machine code."""
        is_same_change = cause.signature == self.cause.signature or build in self.builds
        return self.cause.commit.position is None and is_same_change


@dataclass(frozen=True)
class Extent:
    """Where a finding is, and how large. A fault has no size."""

    recipe: RecipeKey
    change: float | None


def cause_of(blame: Blame, culprit: CommitRef, good: CommitRef | None, signature: tuple[str, str]) -> Cause:
    """If the good commit was force-pushed away, any commit before the culprit may differ from it."""
    if blame is Blame.COMMIT and good and good.position is None:
        blame = Blame.RANGE
    return Cause(blame, culprit, good, signature)


def alert_for(cause: Cause, kernel: str, build: str | None, newest_first: Iterable[KnownAlert]) -> KnownAlert | None:
    """The one that a finding belongs to, if it is not news."""
    alerts = list(newest_first)
    for alert in alerts:
        if alert.cause.commit.sha == cause.commit.sha:
            return alert
    for alert in alerts:
        if kernel in alert.kernels and (alert.was_rewritten_as(cause, build) or cause.overlaps(alert.cause)):
            return alert
    return None


def is_covered(new: Extent, shown: Iterable[Extent]) -> bool:
    """Whether whoever saw those knows of this too: the same fault elsewhere, or the same kernel, no more slowed."""
    if new.change is None:
        return any(each.recipe == new.recipe for each in shown)
    sizes = (each.change or 0 for each in shown if each.recipe[0] == new.recipe[0])
    return any(new.change <= size + DEFAULT_THRESHOLD for size in sizes)


def is_fixed_already(kind: Verdict, good_build: str | None, series: SeriesState) -> bool:
    """Main may have moved on while the search ran."""
    if series.latest is None:
        return False
    if kind.is_fault:
        return series.broken_as is None
    return good_build is not None and series.latest_build == good_build
