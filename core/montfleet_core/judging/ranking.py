"""From one interleaved run to a ranking, with ties."""

import math
from collections.abc import Iterator
from statistics import median

from montfleet_core.judging.measurements import RankingEntry, RankingRun
from montfleet_core.judging.statistics import log_ratios, median_interval
from montfleet_core.model import Model
from montfleet_core.suite.manifest import Reduction

RANKING_RISK = 0.025
TIE_MARGIN = math.log1p(0.005)


class Standing(Model):
    entry: RankingEntry
    rank: int  # Among its kind, lazy or reduced. Tied entries share one.
    ns_per_op: float
    ns_low: float | None
    ns_high: float | None
    relative: float  # Its time over that of its kind's leader.


def is_lazy(entry: RankingEntry) -> bool:
    return entry.traits.reduction is Reduction.LAZY


def rank(ranking: RankingRun) -> list[Standing]:
    """Reduced kernels, fastest first, then lazy ones: they do less, so they are ranked apart."""
    swings = list(map(_relative_to_own_median, ranking.entries))
    steadied = [
        (each, _steadied(each, swings[:index] + swings[index + 1 :])) for index, each in enumerate(ranking.entries)
    ]
    steadied.sort(key=lambda pair: median(pair[1]))
    return [
        standing
        for lazy in (False, True)
        for standing in _rank_kind([pair for pair in steadied if is_lazy(pair[0]) == lazy])
    ]


def _steadied(entry: RankingEntry, others: list[list[float]]) -> list[float]:
    """Scaled to the others' pace, which cancels drift. Its own pace would cancel its noise, and its interval."""
    paces = [median(launch) for launch in zip(*others, strict=True)] or [1.0] * len(entry.launch_ns)
    return [ns / pace for ns, pace in zip(entry.launch_ns, paces, strict=True)]


def _relative_to_own_median(entry: RankingEntry) -> list[float]:
    usual = median(entry.launch_ns)
    return [ns / usual for ns in entry.launch_ns]


def _rank_kind(ordered: list[tuple[RankingEntry, list[float]]]) -> Iterator[Standing]:
    first_of_tie = 0
    for position, (entry, times) in enumerate(ordered):
        gap = median_interval(log_ratios(entry.launch_ns, ordered[first_of_tie][0].launch_ns), RANKING_RISK)
        if gap.low > 0 and gap.estimate > TIE_MARGIN:
            first_of_tie = position
        time = median_interval(times, RANKING_RISK)
        yield Standing(
            entry=entry,
            rank=first_of_tie + 1,
            ns_per_op=time.estimate,
            ns_low=time.low if math.isfinite(time.low) else None,
            ns_high=time.high if math.isfinite(time.high) else None,
            relative=time.estimate / median(ordered[0][1]),
        )
