"""What is assumed in one case of a proof, and the bounds that follow."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

from montfleet_agent.analysis.proof.algebra import polynomials, simplex
from montfleet_agent.analysis.proof.algebra.polynomials import ONE, Monomial, Polynomial
from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Range, Unknowns
from montfleet_agent.analysis.proof.algebra.values import Key, Value

_FEW_TERMS = 16


@dataclass
class Facts:
    """Its methods raise Impossible when the case turns out to hold no operands."""

    unknowns: Unknowns
    assumed: list[Value] = field(default_factory=list)  # Each is zero,
    deduced: list[Value] = field(default_factory=list)  # and so is each of these, which bounds have pinned.
    slacks: dict[int, Value] = field(default_factory=dict)  # What the unknowns that were made here stand for.
    _ranges: dict[Key, Range] = field(default_factory=dict)
    _undecided: set[Key] = field(default_factory=set)  # Bits that the present assumptions leave open.

    @property
    def zeros(self) -> list[Value]:
        """Leaves out the assumptions with a slack, which only give bounds."""
        slacks = {(number,) for number in self.slacks}
        return [each for each in self.assumed + self.deduced if slacks.isdisjoint(each.by_carries)]

    def copy(self) -> Self:
        lists = self.assumed.copy(), self.deduced.copy()
        return type(self)(self.unknowns, *lists, self.slacks, self._ranges.copy())

    def assume_between(self, value: Value, low: int, high: int) -> None:
        if low > value.high or high < value.low:
            raise Impossible
        if low <= value.low and value.high <= high:
            return
        self._ranges[value.key] = Range(low, high)
        self.assumed.append(value - low if low == high else self._less_a_slack(value, Range(low, high)))
        self._undecided.clear()

    def require_possible(self) -> None:
        self._range_when_assumed({})

    def assume_deductions(self) -> None:
        """The simplex cannot find these again, since they come of rounding to a whole number."""
        if self.assumed:
            short = {each.key: each for each in self.deduced if len(each.by_carries) < _FEW_TERMS}
            self.deduced = [each for each in self.deduced if each.key not in short]
            self.assumed += short.values()

    def note_small_sum(self, total: Value) -> None:
        """Of carries that exclude each other, which their own ranges do not show."""
        if not total.is_fixed:
            self._ranges.setdefault(total.key, Range(total.low, total.high))

    def tightened(self, value: Value, *, uses_input_bound: bool = False) -> Value:
        if value.is_fixed:
            return value
        if self.assumed:
            low, high = self._range_when_assumed(value.by_words)
        else:
            low, high = (self.unknowns.range if uses_input_bound else self.unknowns.rough_range)(value.by_words)
        bits = self.unknowns.fraction_bits
        value = value.within(-(-low >> bits), high >> bits)
        if len(value.by_carries) < _FEW_TERMS and (known := self._ranges.get(value.key)):
            value = value.within(*known)
        if value.low > value.high:
            raise Impossible
        if value.is_fixed:
            self.as_number(value)
        return value

    def as_number(self, value: Value) -> Value:
        """Of a fixed value. The equation is kept, for the last congruence may need it."""
        if not polynomials.is_constant(value.by_carries):
            self.deduced.append(value - value.low)
        return Value.number(self.unknowns, value.low)

    def decided(self, value: Value) -> Value:
        """A number, if the value hangs on one bit and the assumptions fix that."""
        if not (self.assumed and (choice := value.choice)):
            return value
        key = choice.bit.key
        known = self._ranges.get(key)
        if not (known and known.low == known.high):
            if key in self._undecided or not (bit := self.tightened(choice.bit)).is_fixed:
                self._undecided.add(key)
                return value
            self.as_number(bit)
            known = self._ranges[key] = Range(bit.low, bit.high)
        return Value.number(self.unknowns, choice.if_set if known.low else choice.if_clear)

    def _less_a_slack(self, value: Value, bounds: Range) -> Value:
        """To assume that this is zero is to assume the bounds."""
        slack = self.unknowns.new(bounds.high - bounds.low)
        self.slacks[slack] = value - bounds.low
        return self.slacks[slack] - Value.unknown(self.unknowns, slack)

    def _range_when_assumed(self, polynomial: Polynomial) -> Range:
        """Monomials that keep one proportion in every row are one variable, and so a number of many limbs is."""
        rows = _without_pinned_words(polynomial, [each.by_words for each in self.assumed])
        monomials = sorted({monomial for row in rows for monomial in row} - {ONE})
        self.unknowns.budget.spend(len(rows) * len(monomials))
        variables = defaultdict[tuple[int, ...], Polynomial](dict)
        for monomial in monomials:
            column = [row.get(monomial, 0) for row in rows]
            unit = math.gcd(*column) * (1 if next(filter(None, column)) > 0 else -1)
            variables[tuple(each // unit for each in column)][monomial] = unit
        ranges = [self.unknowns.range(each) for each in variables.values()]
        objective, *equations = ([*(each[i] for each in variables), row.get(ONE, 0)] for i, row in enumerate(rows))
        budget = self.unknowns.budget
        high = simplex.greatest(objective, equations, ranges, budget)
        low = -simplex.greatest([-each for each in objective], equations, ranges, budget)
        return Range(low, high)


def _without_pinned_words(objective: Polynomial, equations: list[Polynomial]) -> list[Polynomial]:
    """An equation that only says what one word is can be put into the others. Returns the objective and those."""
    pinned: dict[Monomial, int] = {}
    rows = [objective]
    for equation in equations:
        word, *others = equation.keys() - {ONE} or {ONE}
        if others or word == ONE or word in pinned or equation.get(ONE, 0) % equation[word]:
            rows.append(equation)
        else:
            pinned[word] = -equation.get(ONE, 0) // equation[word]
    return [polynomials.substituted(row, pinned) for row in rows] if pinned else rows
