"""Bounds a linear sum, under linear equations and a range for each variable: the dual simplex, in whole numbers.

The search only ever adds multiples of equations, and its answers are read from the result by plain ranges. So a poor
choice of pivot can loosen a bound, but cannot make it false.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from montfleet_agent.analysis.proof.algebra.unknowns import Budget, Range

_MOST_PIVOTS = 100

Row = list[int]


class Impossible(Exception):
    """No operands meet all that has been assumed."""


def greatest(objective: Row, equations: Sequence[Row], ranges: Sequence[Range], budget: Budget) -> int:
    """Rounded down. A row has a coefficient for each variable and then a constant. An equation's sum is zero."""
    tableau = _Tableau(objective, equations, ranges)
    for _ in range(_MOST_PIVOTS):
        budget.spend(len(equations) * len(objective) * 2)
        if not tableau.improve():
            break
    return _range_of(tableau.objective, tableau.ranges).high // tableau.denominator


def _range_of(row: Row, ranges: Sequence[Range]) -> Range:
    ends = [sorted((factor * low, factor * high)) for factor, (low, high) in zip(row, ranges, strict=False) if factor]
    return Range(row[-1] + sum(low for low, _ in ends), row[-1] + sum(high for _, high in ends))


class _Tableau:
    """Each equation starts out solved for a variable of its own, which is fixed at zero."""

    def __init__(self, objective: Row, equations: Sequence[Row], ranges: Sequence[Range]) -> None:
        count = len(equations)
        self.ranges = [*ranges, *[Range(0, 0)] * count]
        self.objective, self.denominator = [*objective[:-1], *[0] * count, objective[-1]], 1
        self._rows = [[*row[:-1], *(int(i == j) for j in range(count)), row[-1]] for i, row in enumerate(equations)]
        self._solved = list(range(len(ranges), len(self.ranges)))
        self._is_high = [factor > 0 for factor in self.objective[:-1]]  # Where each of the other variables stands.

    def improve(self) -> bool:
        """Returns whether there may be more to gain. Raises Impossible."""
        point = [high if is_high else low for (low, high), is_high in zip(self.ranges, self._is_high, strict=True)]
        for variable in self._solved:
            point[variable] = 0
        for variable, index in sorted((variable, index) for index, variable in enumerate(self._solved)):
            row, (low, high) = self._rows[index], self.ranges[variable]
            scaled = -row[-1] - sum(factor * value for factor, value in zip(row, point, strict=False) if factor)
            over, under = scaled - high * row[variable], low * row[variable] - scaled
            if over > 0 or under > 0:
                return self._bring_into_range(index, max(over, under), is_too_high=over > 0)
        return False

    def _bring_into_range(self, index: int, excess: int, is_too_high: bool) -> bool:
        row, leaving = self._rows[index], self._solved[index]
        reach = _range_of(row, self.ranges)
        if not reach.low <= 0 <= reach.high:
            raise Impossible
        helpful = [
            variable
            for variable, (low, high) in enumerate(self.ranges)
            if row[variable] and variable != leaving and low < high
            if ((row[variable] > 0) == is_too_high) != self._is_high[variable]
        ]
        if not helpful:
            return False
        helpful.sort(key=lambda variable: abs(Fraction(self.objective[variable], row[variable])))
        for entering in helpful:  # The cheapest go to their other ends, until one has room to spare.
            low, high = self.ranges[entering]
            excess -= abs(row[entering]) * (high - low)
            if excess <= 0:
                break
            self._is_high[entering] = not self._is_high[entering]
        self._solve_for(index, entering)
        self._is_high[leaving] = is_too_high
        return True

    def _solve_for(self, index: int, variable: int) -> None:
        """A solved variable's coefficient is kept positive."""
        pivot = self._rows[index] if self._rows[index][variable] > 0 else [-each for each in self._rows[index]]
        self._rows = [_without(variable, row, pivot) if row[variable] else row for row in self._rows]
        self._rows[index], self._solved[index] = pivot, variable
        *self.objective, self.denominator = _without(variable, [*self.objective, self.denominator], [*pivot, 0])


def _without(variable: int, row: Row, pivot: Row) -> Row:
    """A positive multiple of the row, less the multiple of the pivot that cancels the variable."""
    common = math.gcd(pivot[variable], row[variable])
    scale, factor = pivot[variable] // common, row[variable] // common
    combined = [scale * own - factor * other for own, other in zip(row, pivot, strict=True)]
    divisor = math.gcd(*combined) or 1
    return [each // divisor for each in combined]
