"""The estimators behind every figure. Launch times have heavy tails, so none of these takes a plain mean."""

import math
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

    def is_within(self, margin: float) -> bool:
        return -margin < self.low and self.high < margin


def median_interval(values: Sequence[float], risk: float) -> Interval:
    """The median, with the sign test's interval: each end is wrong with a chance of at most `risk`.

    It assumes that the values are independent, and nothing about their distribution.
    """
    ordered = sorted(values)
    rank = _outermost_safe_rank(len(ordered), risk)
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


def trimmed_mean(values: Sequence[float], share: float = 0.2) -> float:
    """The mean without the lowest and highest `share`. Unlike a median, it sees between a coarse timer's ticks."""
    cut = int(len(values) * share)
    return fmean(sorted(values)[cut : len(values) - cut])


def log_ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [math.log(a / b) for a, b in zip(numerators, denominators, strict=True)]


def fewest_for_interval(risk: float) -> int:
    """How many values `median_interval` needs before its ends are finite."""
    return math.ceil(-math.log2(risk))
