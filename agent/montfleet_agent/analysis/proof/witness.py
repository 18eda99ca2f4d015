"""Looks for operands on which a failed proof's suspects do go wrong. Only a run on the device makes that a verdict.

A carry is lost when it ripples through a word. So operands are solved for that put a suspect word at 0 or -1.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, product
from operator import mul
from typing import NamedTuple

from montfleet_agent.analysis.proof.algebra.lattice import Lattice, Vector
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.nodes import OPAQUE, Circuit, Node
from montfleet_agent.analysis.proof.products import Path
from montfleet_agent.analysis.taint import signed
from montfleet_core.suite.layout import Layout

_MOST_SUSPECTS = 4
_MOST_PATHS = 4
_MOST_EVALUATIONS = 8_000_000  # Of nodes.
_EVALUATIONS_PER_LATTICE = 40  # What reducing one costs, times its dimension cubed.
_NEWTON_STEPS = 6
_SHOTS = 8  # At the target, for each set of slopes.
_NOISE = 64  # How far carries may push a word off its line.
_FACTORS = range(3, 1000, 2)  # Those that the low limb of p is tried for.
_SHORTFALLS = 0, 0, 0, 0, 1, 1, 2, 3, 4  # Of an extreme limb, from its greatest.
_SIGNS = {"INT_ADD": 1, "INT_CARRY": 1, "INT_SUB": -1, "INT_LESS": -1}

_Operands = list[list[int]]  # The limbs of each.
_Terms = tuple[tuple[Node, int], ...]  # A sum of nodes, each with its sign.


def failing_operands(paths: Sequence[Path], blamed: Path, suspects: Sequence[Node], goal: Goal) -> list[int] | None:
    # One lost carry spoils the bounds that ruled later ones out, and so those are suspects too.
    causes = [node for node in suspects if node.operation != "INT_CARRY"] or suspects
    if len(causes) > _MOST_SUSPECTS or any(node.operation == OPAQUE for node in blamed.circuit.nodes):
        return None
    sums = [each for node in causes for each in _sums_under(node)]
    firsts = ([limb] * len(blamed.operands) for limb in _first_column_overflows(goal.layout))
    tried = paths if len(paths) <= _MOST_PATHS else [blamed]
    for numbers in chain(firsts, _Search(blamed, sums, goal).solutions()):
        if max(numbers) < goal.input_limit and any(_is_wrong(path, numbers, goal) for path in tried):
            return numbers
    return None


def _is_wrong(path: Path, numbers: Sequence[int], goal: Goal) -> bool:
    layout = goal.layout
    values = path.circuit.run(path.limbs_for(numbers, layout))
    result = layout.join([values[limb] for limb in path.result])
    return path.is_taken(values) and result % layout.modulus != layout.product(numbers[0], numbers[-1])


def _first_column_overflows(layout: Layout) -> Iterator[int]:
    """Limbs x that may make x^2 + m*p[0] just D^2. There are too few for any search, but each is a square root of D^2
    modulo p[0]: D modulo one factor of it, and -D modulo the rest.
    """
    base, low = 1 << layout.limb_bits, layout.modulus & layout.limb_mask
    for factor in _FACTORS:
        if low % factor == 0 and math.gcd(factor, rest := low // factor) == 1:
            for one, other in (factor, rest), (rest, factor):
                yield base - 2 * base * one * pow(one, -1, other) % low


def _sums_under(node: Node, depth: int = 2) -> Iterator[Node]:
    """Itself, or those that it masks, shifts, widens or tests."""
    if node.operation in _SIGNS:
        yield node
    elif depth:
        for operand in node.operands:
            yield from _sums_under(operand, depth - 1)


def _terms_of(node: Node) -> _Terms:
    return tuple(zip(node.operands, (1, _SIGNS[node.operation]), strict=True))


def _parts(node: Node) -> Iterator[Node]:
    """An addition with a carry is two nodes."""
    for part in node.operands:
        yield from (part, *part.operands) if part.operation in _SIGNS else (part,)


def _is_widened(node: Node) -> bool:
    return node.operation == "INT_ZEXT"


class _Window(NamedTuple):
    """The limbs of one operand that may change, and those of the quotient M that must change slowly with them."""

    operand: int
    free: range
    quotient: range


@dataclass
class _Word:
    terms: _Terms
    bits: int
    circuit: Circuit
    windows: list[_Window] = field(default_factory=list)  # One that has served is here more than once.


class _Search:
    def __init__(self, path: Path, sums: Sequence[Node], goal: Goal) -> None:
        self._path, self._layout = path, goal.layout
        self._greatest = [self._layout.limb_mask] * (self._layout.limbs - 1)
        self._greatest.append(self._layout.split(goal.input_limit - 1)[-1])
        self._suspects = self._words(map(_terms_of, sums))
        self._addends = self._words(((part, 1),) for node in sums for part in _parts(node) if not _is_widened(part))
        carries = (part for node in sums for part in _parts(node) if _is_widened(part))
        self._carry_sums = self._words(_terms_of(each) for carry in carries for each in _sums_under(carry))
        self._random = random.Random(1)
        self._left = _MOST_EVALUATIONS

    def solutions(self) -> Iterator[list[int]]:
        while self._left > 0 and self._suspects:
            for operands in self._round():
                self._left -= len(self._path.circuit.nodes)
                yield list(map(self._layout.join, operands))

    def _round(self) -> Iterator[_Operands]:
        choose = self._random.choice
        suspect = choose(self._suspects)
        # An addend of all ones makes a sum with a carry come round to where it began.
        word = choose(self._addends) if self._addends and self._random.random() < 1 / 3 else suspect
        yield from self._by_one_limb(word, choose((0, -1)), self._draw(self._random.uniform(-0.2, 0.6), 0.4))
        yield from self._by_lattice(word, choose((0, -1)), self._draw(0, choose((0, 0.3, 0.6))))

        # A high half is near -1 only for extreme limbs. Their low half is small, so a carry into it is rare too.
        operands = self._draw(0, 0.6)
        if self._carry_sums and -self._value(suspect, operands) % (1 << suspect.bits) < _NOISE:
            for method in self._by_one_limb, self._by_lattice:
                yield from method(choose(self._carry_sums), 0, [*map(list, operands)])

    def _words(self, sums: Iterable[_Terms]) -> list[_Word]:
        """Those that a limb can move. A wide sum may stand for its low limb alone."""
        sized = (
            (terms, bits)
            for terms in sums
            for bits in (terms[0][0].bits, min(terms[0][0].bits, self._layout.word_bits))
        )
        return [word for each in dict.fromkeys(sized) if (word := self._word(*each)).windows]

    def _word(self, terms: _Terms, bits: int) -> _Word:
        word, count = _Word(terms, bits, Circuit(node for node, _ in terms)), self._layout.limbs
        needed = set(word.circuit.nodes)
        for operand, limbs in enumerate(self._path.operands):
            for start, (free, slow) in product(range(count), ((1, 1), (2, 2), (1, 2), (2, 3))):
                if start + slow <= count and needed.issuperset(limbs[start : start + free]):
                    word.windows.append(_Window(operand, range(start, start + free), range(start, start + slow)))
        return word

    def _value(self, word: _Word, operands: _Operands) -> int:
        self._left -= len(word.circuit.nodes) + self._layout.limbs
        pairs = zip(self._path.operands, operands, strict=True)
        values = word.circuit.run({node: limb for pair in pairs for node, limb in zip(*pair, strict=True)})
        return sum(sign * values[node] for node, sign in word.terms)

    def _draw(self, zeros: float, extremes: float) -> _Operands:
        """With those shares of limbs at zero, and near their greatest."""

        def limb(greatest: int) -> int:
            if self._random.random() < zeros:
                return 0
            if self._random.random() < extremes:
                return max(0, greatest - self._random.choice(_SHORTFALLS))
            return self._random.randint(0, greatest)

        return [list(map(limb, self._greatest)) for _ in self._path.operands]

    def _by_one_limb(self, word: _Word, target: int, operands: _Operands) -> Iterator[_Operands]:
        """Limbs at zero keep the free one out of M, and so the word follows it smoothly."""
        window = self._random.choice(word.windows)
        limbs, place = operands[window.operand], self._random.choice(window.free)

        def miss(limb: int) -> int:
            limbs[place] = limb & self._layout.limb_mask
            return (self._value(word, operands) - target) % (1 << word.bits)

        step = 1 << self._random.choice((0, word.bits // 3, 2 * word.bits // 3))
        if _solve(miss, limbs[place], step, word.bits):
            yield operands

    def _by_lattice(self, word: _Word, target: int, operands: _Operands) -> Iterator[_Operands]:
        """Any word of a Montgomery product is nearly linear in the limbs of one operand and of M, while none wraps.

        The steps that keep xy + Mp a multiple of R are a lattice. The word's slope is measured along its short
        vectors, and then the sum of them that meets the target is a closest vector in another.
        """
        window = self._random.choice(word.windows)
        # A point has the window's limbs, each scaled so that its range is as wide as any other's.
        width = 1 << 2 * self._layout.limb_bits
        ranges = [*(self._greatest[place] for place in window.free), *(self._layout.limb_mask for _ in window.quotient)]
        scales = [width // (each + 1) for each in ranges]

        def value_at(point: Vector) -> int:
            for place, scaled, scale in zip(window.free, point, scales, strict=False):
                operands[window.operand][place] = scaled // scale
            return self._value(word, operands)

        start, *steps = ([*map(mul, each, scales)] for each in self._start_and_steps(operands, window))
        lattice = self._lattice(steps)
        middle = lattice.nearest([width // 2] * len(start), start)
        if not _is_within(middle, width):
            return
        there, rows = value_at(middle), []
        for step in lattice.basis:
            if (slope := _slope(value_at, middle, there, step, width, word.bits)) is None:
                return
            rows.append([*step, round(slope * width)])
        if not any(abs(row[-1]) > width for row in rows):
            return
        lattice = self._lattice([*rows, [*[0] * len(middle), width << word.bits]])
        aims = ([*(self._random.randrange(width // 8, width * 7 // 8) for _ in middle), 0] for _ in range(_SHOTS))
        for *point, _ in dict.fromkeys(lattice.nearest(aim, [*middle, (there - target) * width]) for aim in aims):
            if _is_within(point, width) and (value_at(point) - target) % (1 << word.bits) == 0:
                word.windows.append(window)
                yield operands

    def _start_and_steps(self, operands: _Operands, window: _Window) -> Iterator[list[int]]:
        """The window's limbs as they are, and then a basis of the ways in which they can change together."""
        layout, first = self._layout, window.free.start
        numbers, places = list(map(layout.join, operands)), range(len(window.free) + len(window.quotient))
        other = 2 * numbers[0] if len(numbers) == 1 else numbers[1 - window.operand]

        def quotient_of(number: int) -> list[int]:
            return layout.split(number * layout.negative_inverse)[first : window.quotient.stop]

        yield [*operands[window.operand][first : window.free.stop], *quotient_of(numbers[0] * numbers[-1])]
        for free in window.free:
            yield [*(int(place == free) for place in window.free), *quotient_of(other << free * layout.limb_bits)]
        for wrapped in places[len(window.free) :]:
            yield [{wrapped: 1 << layout.limb_bits, wrapped + 1: -1}.get(place, 0) for place in places]

    def _lattice(self, basis: Sequence[Vector]) -> "Lattice":
        self._left -= _EVALUATIONS_PER_LATTICE * len(basis) ** 3
        return Lattice(basis)


def _is_within(point: Vector, width: int) -> bool:
    return all(0 <= each < width for each in point)


def _slope(
    value_at: Callable[[Vector], int], middle: Vector, there: int, step: Vector, width: int, bits: int
) -> Fraction | None:
    """Modulo 2^bits. One step gives its whole part, and the longest line its fraction. None if it is not straight."""

    def rise(count: int) -> int:
        return value_at([place + count * each for place, each in zip(middle, step, strict=True)]) - there

    room = (min(place, width - 1 - place) // abs(each) for place, each in zip(middle, step, strict=True) if each)
    reach = min(*room, (1 << bits) // (4 * _NOISE))
    if not reach:
        return None
    ahead, behind = rise(reach), rise(-reach)
    if abs(signed((ahead + behind) % (1 << bits), bits)) > _NOISE:
        return None
    whole = signed(rise(1) % (1 << bits), bits)
    return whole + Fraction(signed((ahead - behind - 2 * reach * whole) % (1 << bits), bits), 2 * reach)


def _solve(miss: Callable[[int], int], guess: int, step: int, bits: int) -> bool:
    """Newton's method: modulo 2^bits for a step of 1, which suits a low half, and else as for a high half."""
    error = miss(guess)
    slope = (miss(guess + step) - error) % (1 << bits)
    for _ in range(_NEWTON_STEPS if slope else 0):
        if step > 1:
            guess -= signed(error, bits) * step // signed(slope, bits)
        elif error % (twos := slope & -slope) == 0:  # A square doubles its products, so its slopes are even.
            guess -= error // twos * pow(slope // twos, -1, 1 << bits)
        previous, error = error, miss(guess)
        if not error or not _is_closer(error, previous, step, bits):
            break
    return not error


def _is_closer(error: int, previous: int, step: int, bits: int) -> bool:
    if step == 1:
        return error & -error > previous & -previous
    return abs(signed(error, bits)) < abs(signed(previous, bits)) // 4
