"""A lead: a change that was seen between two commits, and how far the search for its cause has come. No I/O."""

from collections.abc import Sequence
from typing import Self

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.model import Model


class Size(Model):
    """How bad it is, from one paired run."""

    change: float | None
    change_low: float | None
    change_high: float | None
    reason: str


class Suspect(Model):
    """One series' part in a lead. Machine code is known by its hash, which settles most steps beyond doubt."""

    series: int
    origin_build: str | None = None
    good_build: str | None = None
    bad_build: str | None = None
    size: Size | None = None


class Lead(Model):
    kind: Verdict
    suspects: list[Suspect]
    origin: str | None  # Every step is measured against this commit, so that small steps add up.
    tip: str  # Where the change was seen.
    good: str | None  # The last commit known not to have it.
    span: list[str] = []  # The commits after `good` that touched the suite, up to the first known to have it.
    unusable: list[str] = []  # They do not build, so the search steps around them.

    def next_probe(self) -> str | None:
        candidates = [sha for sha in self.span[:-1] if sha not in self.unusable]
        return candidates[len(candidates) // 2] if candidates else None

    def of(self, suspects: Sequence[Suspect]) -> Self:
        return self.model_copy(update={"suspects": list(suspects)})

    def bad_at(self, sha: str) -> Self:
        return self.model_copy(update={"span": self.span[: self.span.index(sha) + 1]})

    def good_at(self, sha: str) -> Self:
        return self.model_copy(update={"span": self.span[self.span.index(sha) + 1 :], "good": sha})

    def unusable_at(self, sha: str) -> Self:
        return self.model_copy(update={"unusable": [*self.unusable, sha]})

    @property
    def culprit(self) -> str:
        return self.span[-1] if self.span else self.tip
