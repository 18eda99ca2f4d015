"""The estimators behind every figure. Launch times have heavy tails, so none of these takes a plain mean."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, median


@dataclass(frozen=True)
class Interval:
    """An estimate, and the range that holds the true value. An end is infinite when the data are too few."""

    estimate: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def is_within(self, margin: float) -> bool:
        return -margin < self.low and self.high < margin


def median_interval(values: Sequence[float], risk: float) -> Interval:
    """The median, with the sign test's interval: each end is wrong with a chance of at most `risk`.

    It assumes that the values are independent, and nothing about their distribution.
    """
    return _between_ranks(values, _outermost_safe_rank(len(values), risk))


def running_median_interval(values: Sequence[float], risk: float) -> Interval:
    """The same for values that keep coming. The chance that it ever misses the median is at most `risk`.

    So one may look after every value, and stop at will. Robbins, "Statistical methods related to the law of the
    iterated logarithm", 1970.
    """
    return _between_ranks(values, _outermost_running_rank(len(values), risk))


def fewest_for_running_interval(risk: float) -> int:
    """How many values it needs before its ends are finite."""
    return next(count for count in itertools.count() if _outermost_running_rank(count, risk))


def _between_ranks(values: Sequence[float], rank: int) -> Interval:
    """From the value that is `rank`th from the bottom to the one that is `rank`th from the top."""
    ordered = sorted(values)
    if rank == 0:
        return Interval(median(ordered), -math.inf, math.inf)
    return Interval(median(ordered), ordered[rank - 1], ordered[-rank])


@lru_cache(maxsize=1024)
def _outermost_safe_rank(count: int, risk: float) -> int:
    """The largest k for which fewer than k heads in `count` fair tosses has a chance within `risk`."""
    outcomes, rank = 0, 0
    while (outcomes := outcomes + math.comb(count, rank)) / 2**count <= risk:
        rank += 1
    return rank


@lru_cache(maxsize=1024)
def _outermost_running_rank(count: int, risk: float) -> int:
    """The fewest heads in `count` tosses for which the coin may still be fair."""

    def odds_on_fair(heads: int) -> float:
        # Against a coin of uniformly drawn bias, which makes each number of heads as likely as any other.
        # By Ville's inequality, a fair coin's odds ever fall to `risk` with a chance of at most `risk`.
        return (count + 1) * math.comb(count, heads) / (1 << count)

    return bisect_right(range(count // 2), risk, key=odds_on_fair)


def trimmed_mean(values: Sequence[float], share: float = 0.2) -> float:
    """The mean without the lowest and highest `share`. Unlike a median, it sees between a coarse timer's ticks."""
    cut = int(len(values) * share)
    return fmean(sorted(values)[cut : len(values) - cut])


def log_ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [math.log(a / b) for a, b in zip(numerators, denominators, strict=True)]
