"""A change that was seen between two commits, and how far the search for its cause has come."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.logic.state import Answer, Size


@dataclass(frozen=True)
class SearchedCase:
    """Machine code is known by its hash, which settles most steps beyond doubt."""

    series_id: int
    origin_build: str | None = None
    good_build: str | None = None
    bad_build: str | None = None
    size: Size | None = None

    @classmethod
    def seen_in(cls, series_id: int, answer: Answer) -> Self:
        return cls(series_id, answer.base_build, answer.base_build, answer.build, answer.size)


@dataclass(frozen=True)
class RegressionSearch:
    kind: Verdict
    cases: tuple[SearchedCase, ...]
    origin: str | None  # Every step is measured against this commit, so that small steps add up.
    tip: str  # Where the change was seen.
    good: str | None  # The last commit known not to have it.
    span: tuple[str, ...] = ()  # The commits after `good` that touched the suite, up to the first known to have it.
    unusable: tuple[str, ...] = ()  # They cannot tell, so the search steps around them.
    last_change: str | None = None  # The last commit up to `tip` that touched the suite.

    @classmethod
    def between(cls, origin: str | None, tip: str, kind: Verdict, cases: Iterable[SearchedCase]) -> Self:
        return cls(kind, tuple(cases), origin, tip, good=origin)

    @property
    def culprit(self) -> str:
        return self.span[-1] if self.span else self.tip

    def next_probe(self) -> str | None:
        candidates = [sha for sha in self.span[:-1] if sha not in self.unusable]
        return candidates[len(candidates) // 2] if candidates else None

    def only(self, cases: Iterable[SearchedCase]) -> Self:
        return replace(self, cases=tuple(cases))

    def bad_at(self, sha: str) -> Self:
        return replace(self, span=self.span[: self.span.index(sha) + 1])

    def good_at(self, sha: str) -> Self:
        return replace(self, span=self.span[self.span.index(sha) + 1 :], good=sha)

    def unusable_at(self, sha: str) -> Self:
        return replace(self, unusable=(*self.unusable, sha))
