"""Finds steps in a series of times. They nominate suspects; paired runs decide.

Timing noise has a sharp floor, a long tail and often several modes. So a rough first split shows the series'
own noise, and a second looks for steps in the likelihood under that noise. docs/method.md has the figures.
"""

import math
from bisect import insort
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEWEST_POINTS = 20
SHORTEST_STRETCH = 20  # In a series too short for ten of these, a tenth of its length.
FEWEST_AT_A_LEVEL = 5
SMALLEST_STEP = 0.0035  # Below the default threshold of 0.5%, since a step's size is only an estimate.
PENALTY = 2  # What a step must add to the log-likelihood, in multiples of ln(points).
DRIFT_PENALTY = 32  # How fast that grows in a series that wanders by itself.

_FINEST_NOISE = 5e-4  # Or a timer's ticks would pass for levels.
_MOST_SAMPLES = 512  # Keeps time and memory linear in a long series.


def find_change_points(values: Sequence[float]) -> list[int]:
    """The index of the first point after each step. Values that cannot be times are passed over."""
    kept = [index for index, value in enumerate(values) if 0 < value < math.inf]
    logs = np.log(np.array([values[index] for index in kept], dtype=float))
    if len(logs) < FEWEST_POINTS or np.ptp(logs) < SMALLEST_STEP:
        return []
    shortest = min(SHORTEST_STRETCH, max(FEWEST_AT_A_LEVEL, len(logs) // 10))
    steps = _rough_steps(logs, shortest)
    fit = _Fit(logs, np.concatenate([stretch - np.median(stretch) for stretch in np.split(logs, steps)]))
    # A false step hides the drift that caused it, so each one dropped may raise the penalty on the rest.
    previous = math.inf
    while len(steps) < previous:
        drift = _autocorrelation(fit.residuals(steps))
        penalty = PENALTY * math.log(len(logs)) * (1 + DRIFT_PENALTY * drift / (1 - drift))
        previous, steps = len(steps), _likely_steps(fit, shortest, penalty)
    sizes = np.abs(np.diff(fit.levels(steps)))
    return [kept[step] for step, size in zip(steps, sizes, strict=True) if size > SMALLEST_STEP]


class _Fit:
    """How well each stretch of a series suits each level, under noise that is shaped like `residuals`."""

    def __init__(self, logs: Floats, residuals: Floats) -> None:
        noise = _thinned(residuals)
        quarter = len(noise) // 4
        bandwidth = max(float(np.min(noise[quarter:] - noise[:-quarter])) / 2, _FINEST_NOISE)
        self.logs, self._grain = logs, bandwidth / 3
        self._levels = _thinned(np.unique(np.round(logs / self._grain)) * self._grain)
        surprise = _surprise(logs[:, None] - self._levels, noise, bandwidth)
        self._totals = np.vstack([np.zeros(len(self._levels)), np.cumsum(surprise, axis=0)])

    def cost(self, start: int, end: int) -> float:
        """Minus the log-likelihood of a stretch, at its best level."""
        return float((self._totals[end] - self._totals[start]).min())

    def best_split(self, start: int, end: int, shortest: int) -> int:
        splits = range(start + shortest, end - shortest + 1)
        return min(splits, key=lambda split: self.cost(start, split) + self.cost(split, end))

    def levels(self, steps: Sequence[int]) -> Floats:
        stretches = pairwise([0, *steps, len(self.logs)])
        return self._levels[[int((self._totals[end] - self._totals[start]).argmin()) for start, end in stretches]]

    def residuals(self, steps: Sequence[int]) -> Floats:
        """In whole grains, or the rounding of a level would pass for drift in a series with no noise."""
        levels = np.repeat(self.levels(steps), np.diff([0, *steps, len(self.logs)]))
        return np.round((self.logs - levels) / self._grain)


def _rough_steps(logs: Floats, shortest: int) -> list[int]:
    """The split with the least scatter under a Gaussian kernel, at a price of ln(points) for each stretch."""
    sample = _thinned(logs)
    distances = np.abs(sample[:, None] - sample)
    scale = np.median(distances[distances > 0]) / 2
    count = len(logs)
    likeness = np.zeros(count)  # By start: the kernel, summed over all pairs of points from there to `end`.
    least_cost = np.full(count + 1, math.inf)  # By end: that of the best split of the points before it.
    least_cost[0] = 0
    last_start = np.zeros(count + 1, dtype=int)  # By end: where that split's last stretch starts.
    for end in range(1, count + 1):
        to_newest = np.exp(-(((logs[:end] - logs[end - 1]) / scale) ** 2))
        likeness[:end] += 2 * np.cumsum(to_newest[::-1])[::-1] - 1
        if end >= shortest:
            starts = np.arange(end - shortest + 1)
            lengths = end - starts
            costs = least_cost[starts] + lengths - likeness[starts] / lengths
            last_start[end] = costs.argmin()
            least_cost[end] = costs.min() + math.log(count)
    edges = [count]
    while edges[0]:
        edges.insert(0, int(last_start[edges[0]]))
    return edges[1:-1]


def _likely_steps(fit: _Fit, shortest: int, penalty: float) -> list[int]:
    """Splits stretches in two for as long as a split gains more than the penalty."""
    edges = [0, len(fit.logs)]
    unsplit = [(0, len(fit.logs))]
    while unsplit:
        start, end = unsplit.pop()
        if end - start < 2 * shortest:
            continue
        split = fit.best_split(start, end, shortest)
        if fit.cost(start, end) - fit.cost(start, split) - fit.cost(split, end) > penalty:
            insort(edges, split)
            unsplit += [(start, split), (split, end)]
    # The search holds a step away from its neighbours and from the ends, where the newest one lies.
    for index in range(1, len(edges) - 1):
        edges[index] = fit.best_split(edges[index - 1], edges[index + 1], FEWEST_AT_A_LEVEL)
    return edges[1:-1]


def _surprise(offsets: Floats, noise: Floats, bandwidth: float) -> Floats:
    """Minus the log of the noise's density at each offset: Student-t kernels, wider where samples are sparse."""
    widths = np.maximum(bandwidth, np.sort(np.abs(noise[:, None] - noise))[:, len(noise) // 10])
    near, beyond = noise + np.arange(-2, 3)[:, None] * widths, bandwidth * 2.0 ** np.arange(16)
    knots = np.unique(np.concatenate([near.ravel(), noise[0] - beyond, noise[-1] + beyond]))
    density = (1 / widths / (1 + ((knots[:, None] - noise) / widths) ** 2 / 3) ** 2).mean(axis=1)
    return np.asarray(np.interp(offsets, knots, -np.log(density)))


def _autocorrelation(residuals: Floats) -> float:
    """Of the ranks, over the first three lags. Never negative."""
    ordered = np.sort(residuals)
    ranks = np.searchsorted(ordered, residuals, "left") + np.searchsorted(ordered, residuals, "right")
    centred = ranks - ranks.mean()
    shared = np.mean([centred[lag:] @ centred[:-lag] for lag in (1, 2, 3)])
    return max(0.0, float(shared / max(centred @ centred, 1)))


def _thinned(values: Floats) -> Floats:
    """In order, evenly spaced by rank, with both extremes."""
    picks = np.linspace(0, len(values) - 1, min(len(values), _MOST_SAMPLES))
    return np.sort(values).take(picks.round().astype(int))
