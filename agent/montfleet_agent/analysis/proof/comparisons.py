"""Turns a path's region into what a case can assume: the least and greatest value of each number that was compared."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Range
from montfleet_agent.analysis.proof.algebra.values import Key, Value, joined
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.regions import Box, Region, pinned_in
from montfleet_core.suite.layout import Layout

_LimbBox = Mapping[Value, Range]


def assume_region(case: Case, region: Region, layout: Layout) -> None:
    """Raises Impossible."""
    limbs = _Limbs(case, layout.limb_bits)
    boxes = [each for box in region.boxes for each in limbs.boxes_for(box)]
    if not boxes:
        raise Impossible
    for number in _numbers(boxes):
        corners = [[box.get(limb) or Range(limb.low, limb.high) for limb in number] for box in boxes]
        low = min(layout.join([each.low for each in ranges]) for ranges in corners)
        high = max(layout.join([each.high for each in ranges]) for ranges in corners)
        case.words.facts.assume_between(joined(number, layout.limb_bits), low, high)
    case.words.facts.require_possible()


def _numbers(boxes: Sequence[_LimbBox]) -> list[list[Value]]:
    """Each with its lowest limb first. A limb is looked at only once the one above has tied."""
    numbers, pinned = list[list[Value]](), pinned_in(boxes)
    for limb in dict.fromkeys(limb for box in sorted(boxes, key=len, reverse=True) for limb in box):
        above = numbers[-1][0] if numbers else None
        if above and above not in pinned and all(_is_point(box.get(above)) for box in boxes if limb in box):
            numbers[-1].insert(0, limb)
        else:
            numbers.append([limb])
    return numbers


def _is_point(values: Range | None) -> bool:
    return values is not None and values.low == values.high


class _Limbs:
    """A compiler may compare one limb in several forms: alone, as a mask, or with its carry still on it."""

    def __init__(self, case: Case, limb_bits: int) -> None:
        self._case, self._bits = case, limb_bits
        self._known: dict[Key, Value] = {}
        self._ways_to_be_in = cache(self._find_ways)

    def boxes_for(self, box: Box) -> list[_LimbBox]:
        boxes: list[_LimbBox] = [{}]
        for word, values in box.items():
            ways = self._ways_to_be_in(word, values)
            boxes = [both for each in boxes for way in ways if (both := _common_part(each, way)) is not None]
        return boxes

    def _find_ways(self, word: Node, values: Range) -> list[_LimbBox]:
        ways: list[_LimbBox] = []
        for ranges in self._split(self._case.unsigned(word), values):
            way = {self._known.setdefault(limb.key, limb): _within(limb, each) for limb, each in ranges}
            if all(low <= high for low, high in way.values()):
                ways.append({limb: each for limb, each in way.items() if not limb.is_fixed})
        return ways

    def _split(self, value: Value, values: Range) -> Iterator[list[tuple[Value, Range]]]:
        mask, words = (1 << self._bits) - 1, self._case.words
        if choice := value.choice:
            numbers = enumerate((choice.if_clear, choice.if_set))
            yield from ([(choice.bit, Range(bit, bit))] for bit, each in numbers if values.low <= each <= values.high)
        elif value.high <= mask:
            yield [(value, values)]
        else:
            upper, lower = words.quotient(value, self._bits), words.remainder(value, self._bits)
            first, last = -(-values.low >> self._bits), (values.high + 1 >> self._bits) - 1
            yield [(upper, Range(first, last))]
            for end in {values.low >> self._bits, values.high >> self._bits}:
                if not first <= end <= last:
                    start = end << self._bits
                    yield [(upper, Range(end, end)), (lower, Range(values.low - start, values.high - start))]


def _within(value: Value, values: Range) -> Range:
    return values.common_with(Range(value.low, value.high))


def _common_part(one: _LimbBox, other: _LimbBox) -> _LimbBox | None:
    narrowed = {limb: each.common_with(one.get(limb, each)) for limb, each in other.items()}
    return {**one, **narrowed} if all(low <= high for low, high in narrowed.values()) else None
