"""A whole number that depends on the operands: one exact polynomial, written in two ways, and its bounds.

Cutting v at a word's edge gives v = word + carry * 2^k, and one new unknown. In `by_carries` that stands for the carry,
and congruences show in the coefficients. In `by_words` it stands for the word, and chains of carries cancel, so that
plain ranges bound a number of many limbs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from montfleet_agent.analysis.proof.algebra import polynomials
from montfleet_agent.analysis.proof.algebra.polynomials import ONE, Monomial, Polynomial
from montfleet_agent.analysis.proof.algebra.unknowns import Unknowns

Key = frozenset[tuple[Monomial, int]]


class Choice(NamedTuple):
    """A value that is one of two numbers."""

    bit: "Value"
    if_clear: int
    if_set: int


@dataclass(eq=False)
class Value:
    unknowns: Unknowns
    by_carries: Polynomial
    by_words: Polynomial  # Times 2^fraction_bits, which makes its coefficients whole.
    low: int
    high: int
    known_choice: Choice | None = None
    congruent: tuple["Value", int] | None = None  # A simpler value that agrees with it in that many low bits.

    @staticmethod
    def unknown(unknowns: Unknowns, number: int) -> "Value":
        by_words: Polynomial = {(number,): 1 << unknowns.fraction_bits}
        return Value(unknowns, {(number,): 1}, by_words, 0, unknowns.greatest[number])

    @staticmethod
    def number(unknowns: Unknowns, number: int) -> "Value":
        by_words = polynomials.constant(number << unknowns.fraction_bits)
        return Value(unknowns, polynomials.constant(number), by_words, number, number)

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high

    @cached_property
    def key(self) -> Key:
        """Values with equal keys are equal."""
        return frozenset(self.by_carries.items())

    @cached_property
    def newest_unknown(self) -> Monomial:
        return max(self.by_carries, key=lambda monomial: monomial[::-1])

    @property
    def trailing_zeros(self) -> int:
        """It is a multiple of 2 to this power."""
        bits = reduce(or_, self.by_carries.values(), 0)
        return (bits & -bits).bit_length() - 1 if bits else self.unknowns.fraction_bits

    @property
    def choice(self) -> Choice | None:
        gap = self.high - self.low
        if self.known_choice or not gap:
            return self.known_choice
        if gap > 1 and any(coefficient % gap for monomial, coefficient in self.by_carries.items() if monomial):
            return None
        excess = self - self.low
        if not any(polynomials.modulo(each, gap) for each in (excess.by_carries, excess.by_words)):
            by_carries, by_words = (_divided(each, gap) for each in (excess.by_carries, excess.by_words))
            self.known_choice = Choice(Value(self.unknowns, by_carries, by_words, 0, 1), self.low, self.high)
        return self.known_choice

    def within(self, low: int, high: int) -> "Value":
        """For bounds that are known to hold."""
        if low <= self.low and self.high <= high:
            return self
        bounds = max(self.low, low), min(self.high, high)
        return Value(self.unknowns, self.by_carries, self.by_words, *bounds, self.known_choice, self.congruent)

    def picks(self, if_clear: int, if_set: int) -> "Value":
        """Of a bit."""
        picked = self * (if_set - if_clear) + if_clear
        return picked if picked.is_fixed else replace(picked, known_choice=Choice(self, if_clear, if_set))

    def plus(self, other: "Value", factor: int) -> "Value":
        if factor == 1 and len(self.by_carries) < len(other.by_carries):  # Copying is quicker than adding.
            return other.plus(self, 1)
        self.unknowns.budget.spend(len(other.by_carries) + len(other.by_words) + 4)
        by_carries = polynomials.added(self.by_carries, other.by_carries, factor)
        if polynomials.is_constant(by_carries):
            return Value.number(self.unknowns, by_carries.get(ONE, 0))
        least, most = sorted((factor * other.low, factor * other.high))
        choice = None
        if self.is_fixed and (known := other.known_choice):
            choice = Choice(known.bit, self.low + factor * known.if_clear, self.low + factor * known.if_set)
        elif other.is_fixed and (known := self.known_choice):
            choice = Choice(known.bit, known.if_clear + least, known.if_set + least)
        by_words = polynomials.added(self.by_words, other.by_words, factor)
        return Value(self.unknowns, by_carries, by_words, self.low + least, self.high + most, choice)

    def __add__(self, other: "Value | int") -> "Value":
        return self.plus(self._as_value(other), 1)

    def __sub__(self, other: "Value | int") -> "Value":
        return self.plus(self._as_value(other), -1)

    def __neg__(self) -> "Value":
        return self * -1

    def __invert__(self) -> "Value":
        return -self - 1

    def __mul__(self, other: "Value | int") -> "Value":
        if isinstance(other, int):
            return self._as_value(0).plus(self, other)
        if self.is_fixed or other.is_fixed:
            return other * self.low if self.is_fixed else self * other.low
        pairs = len(self.by_carries) * len(other.by_carries) + len(self.by_words) * len(other.by_words)
        self.unknowns.budget.spend(4 * pairs)
        by_carries = polynomials.multiplied(self.by_carries, other.by_carries)
        by_words = polynomials.multiplied(self.by_words, other.by_words)
        by_words = polynomials.shifted_right(by_words, self.unknowns.fraction_bits)
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Value(self.unknowns, by_carries, by_words, min(corners), max(corners))

    def divided_exactly(self, bits: int) -> "Value":
        """By 2^bits. Raises GiveUp unless each coefficient shows that it is a multiple."""
        by_carries, by_words = (polynomials.shifted_right(each, bits) for each in (self.by_carries, self.by_words))
        return Value(self.unknowns, by_carries, by_words, -(-self.low >> bits), self.high >> bits)

    def _as_value(self, other: "Value | int") -> "Value":
        return Value.number(self.unknowns, other) if isinstance(other, int) else other


class Real(NamedTuple):
    """A double that is a whole number, no further from the value than the error."""

    value: Value
    error: int = 0

    @property
    def size(self) -> int:
        return max(-self.value.low, self.value.high)


def joined(limbs: Sequence[Value], bits: int) -> Value:
    total = limbs[0]
    for place, limb in enumerate(limbs[1:], start=1):
        total = total.plus(limb, 1 << place * bits)
    return total


def _divided(polynomial: Polynomial, divisor: int) -> Polynomial:
    return {monomial: coefficient // divisor for monomial, coefficient in polynomial.items()}
