"""The unknowns of one proof, and the bounds that follow from their ranges alone. None is ever negative."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from montfleet_agent.analysis.proof.algebra.polynomials import ONE, GiveUp, Monomial, Polynomial
from montfleet_core.suite.layout import Layout

_FEW_OPERANDS = 2
_Terms = frozenset[tuple[Monomial, int]]


class Range(NamedTuple):
    low: int
    high: int

    def common_with(self, other: "Range") -> "Range":
        """Its low is above its high if they have nothing in common."""
        return Range(max(self.low, other.low), min(self.high, other.high))


@dataclass
class Budget:
    """It counts terms and not seconds, so that a slow machine proves what a fast one does."""

    left: int

    def spend(self, terms: int) -> None:
        self.left -= terms
        if self.left < 0:
            raise GiveUp("the proof grew too long")


class Unknowns:
    """The first ones are the limbs of each operand in turn."""

    def __init__(self, layout: Layout, input_limit: int, operand_count: int, budget: Budget) -> None:
        self.budget = budget
        self.fraction_bits = layout.limb_bits * (4 * layout.limbs + 12) + 256  # Enough for every division by a word.
        self._limbs, self._operand_count = layout.limbs, operand_count
        self._boxes = _boxes_up_to(layout.split(input_limit - 1), layout.limb_mask)
        self.greatest = [max(limb.high for limb in column) for column in zip(*self._boxes, strict=True)] * operand_count
        self.limb_count = len(self.greatest)
        self._greatest_products: dict[Monomial, int] = {}
        self._box_ranges: dict[_Terms, Range] = {}

    def new(self, greatest: int) -> int:
        self.greatest.append(greatest)
        return len(self.greatest) - 1

    def is_of_limbs(self, monomial: Monomial) -> bool:
        return not monomial or monomial[-1] < self.limb_count

    def rough_range(self, polynomial: Polynomial) -> Range:
        self.budget.spend(len(polynomial))
        low = high = polynomial.get(ONE, 0)
        products = self._greatest_products
        for monomial, coefficient in polynomial.items():
            if monomial:
                if monomial not in products:
                    products[monomial] = math.prod(self.greatest[each] for each in monomial)
                if coefficient > 0:
                    high += coefficient * products[monomial]
                else:
                    low += coefficient * products[monomial]
        return Range(low, high)

    def range(self, polynomial: Polynomial) -> Range:
        """It also knows that an operand as a whole is within the input bound."""
        of_limbs = frozenset(term for term in polynomial.items() if self.is_of_limbs(term[0]))
        rest = self.rough_range({each: polynomial[each] for each in polynomial if not self.is_of_limbs(each)})
        if of_limbs not in self._box_ranges:
            ranges = [self._range_in_boxes(terms) for terms in self._by_operands(of_limbs)]
            self._box_ranges[of_limbs] = Range(sum(low for low, _ in ranges), sum(high for _, high in ranges))
        low, high = self._box_ranges[of_limbs]
        return Range(rest.low + low, rest.high + high)

    def _by_operands(self, terms: _Terms) -> list[_Terms]:
        """Four operands have too many boxes between them. So terms of the same operands are bounded on their own."""
        if self._operand_count <= _FEW_OPERANDS:
            return [terms]
        groups = defaultdict(list)
        for term in terms:
            groups[frozenset(limb // self._limbs for limb in term[0])].append(term)
        return list(map(frozenset, groups.values()))

    def _range_in_boxes(self, terms: _Terms) -> Range:
        used = {limb // self._limbs for monomial, _ in terms for limb in monomial}
        options = (self._boxes if operand in used else self._boxes[:1] for operand in range(self._operand_count))
        choices = list(itertools.product(*options))
        self.budget.spend(len(choices) * len(terms))
        ranges = [_range_in([limb for box in boxes for limb in box], terms) for boxes in choices]
        return Range(min(low for low, _ in ranges), max(high for _, high in ranges))


def _boxes_up_to(greatest: Sequence[int], limb_mask: int) -> list[list[Range]]:
    """A number that is no greater has the same limbs above some place, a smaller one there, and any below."""
    boxes = []
    for place, limb in enumerate(greatest):
        deciding = Range(0, limb - 1 if place else limb)
        if deciding.high >= 0:
            boxes.append(
                [*[Range(0, limb_mask)] * place, deciding, *(Range(top, top) for top in greatest[place + 1 :])]
            )
    return boxes


def _range_in(box: Sequence[Range], terms: _Terms) -> Range:
    low = high = 0
    for monomial, coefficient in terms:
        at_least = at_most = coefficient
        for limb in monomial:
            at_least *= box[limb].low
            at_most *= box[limb].high
        low += min(at_least, at_most)
        high += max(at_least, at_most)
    return Range(low, high)
