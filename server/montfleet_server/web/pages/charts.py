"""The geometry of charts. Templates draw them as SVG in percentages, so they fit any screen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

from montfleet_server.db.dash import Records

_STEPS = (1, 2, 5, 10)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def covering(cls, values: Iterable[float | None], *, least_span: float = 0, steps: int = 5) -> Self:
        """Ends and ticks are round numbers. `least_span` is a share of the values, and keeps noise looking small."""
        known = [value for value in values if value is not None] or [0]
        low, high = min(known), max(known)
        slack = max(least_span * abs(high) - (high - low), 0) / 2
        rough = (high - low + 2 * slack) / steps or 1
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(each * decade for each in _STEPS if each * decade >= rough * (1 - 1e-9))
        first = math.floor((low - slack) / step + 1e-9)
        return cls(first * step, max(math.ceil((high + slack) / step - 1e-9), first + 1) * step, step)

    @property
    def ticks(self) -> list[float]:
        return [round(self.low + n * self.step, 12) + 0.0 for n in range(round((self.high - self.low) / self.step) + 1)]

    @cached_property
    def grid(self) -> list[tuple[float, float]]:
        """Each tick with its `x`. Every row of a table draws them."""
        return [(tick, self.x(tick)) for tick in self.ticks]

    def x(self, value: float) -> float:
        """As a percentage of the width."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def y(self, value: float) -> float:
        return round(100 - self.x(value), 2)


def change_axis(rows: Records, threshold: float) -> Axis:
    """For a forest plot. It shows every interval, and the whole of the band in which a change does not count."""
    ends = (end for row in rows for end in (row.change, row.change_low, row.change_high))
    return Axis.covering([*ends, -2 * threshold, 2 * threshold])


@dataclass(frozen=True)
class Trace:
    """Values side by side, as SVG paths in a box of 100 by 100. A missing value leaves a gap."""

    axis: Axis
    count: int

    def x(self, index: int) -> float:
        return round(100 * (index + 0.5) / self.count, 3)

    def line(self, values: Sequence[float | None]) -> str:
        # `h0` gives a lone value a length, so that its round cap is drawn.
        return "".join(f"M{' '.join(run)}h0" for run in self._runs(values))

    def band(self, lows: Sequence[float | None], highs: Sequence[float | None]) -> str:
        """Each interval spans its own slot, so one that has no neighbour still shows."""
        half = 50 / self.count
        return "".join(
            f"M{self.x(index) - half:.3f},{self.axis.y(low)}V{self.axis.y(high)}h{2 * half:.3f}V{self.axis.y(low)}z"
            for index, (low, high) in enumerate(zip(lows, highs, strict=True))
            if low is not None and high is not None
        )

    def _runs(self, values: Sequence[float | None]) -> Iterable[list[str]]:
        places = [None if value is None else f"{self.x(i)},{self.axis.y(value)}" for i, value in enumerate(values)]
        return (list(filter(None, run)) for is_known, run in groupby(places, bool) if is_known)


def sparkline(values: Sequence[float | None], least_span: float) -> str:
    """Nothing, until there are two values to join."""
    if sum(value is not None for value in values) < 2:
        return ""
    return Trace(Axis.covering(values, least_span=least_span), len(values)).line(values)
