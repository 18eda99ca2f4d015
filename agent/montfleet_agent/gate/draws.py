"""Seeded numbers of the shapes that upset carries, for use as operands or as values to aim at."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import TypeVar

from montfleet_agent.gate.arithmetic import binary_inverse, low_bits, steps_to_window, trailing_zeros
from montfleet_core.suite.layout import Layout

Pair = tuple[int, int]
_Item = TypeVar("_Item")


class Draws:
    """Numbers for one layout, cut into limbs of `width` bits. Operands must stay below `limit`.

    Limbs are mixed by masking whole numbers, so a draw takes the same few steps at any length.
    """

    def __init__(self, layout: Layout, limit: int, width: int, seed: str) -> None:
        self.layout, self.limit, self.width, self.p = layout, limit, width, layout.modulus
        self.radix_bits = layout.limb_bits * layout.limbs
        self.limbs = math.ceil(self.radix_bits / width)
        self.limb_mask = mask = (1 << width) - 1
        self._random = random.Random(f"{seed} {self.p:x} {self.radix_bits} {limit:x} {width}")
        self.bits = self._random.getrandbits
        self._span = width * (self.limbs + 1)
        self.each_limb = ones = low_bits(-1, self._span) // mask  # Times a limb, it repeats that limb.
        self._turns = count()
        self._units: dict[Pair, Pair] = {}

        full, half, p = ones * mask, ones << (width - 1), self.p
        self._extremes = (0, 0, 0, full, full, full, ones)
        self._specials = (*self._extremes, 0, full, ones, full - ones, half, half - ones, p, p ^ ones, full - p)

    def under(self, bound: int) -> int:
        """Uniform, but for a bias too slight to matter. It takes half the time of `randrange`."""
        return self.bits(bound.bit_length() + 16) % bound

    def pick(self, *options: _Item) -> _Item:
        return options[self.bits(24) % len(options)]

    def position(self) -> int:
        """The first bit of some limb."""
        return self.width * self.under(self.limbs)

    def mix(self, first: int, second: int) -> int:
        """Each limb from one or the other."""
        return first ^ (first ^ second) & (self.bits(self._span) & self.each_limb) * self.limb_mask

    def fit(self, value: int, bound: int) -> int:
        """Brings a value below the bound by changing its top limb alone."""
        length = (bound - 1).bit_length()
        value &= (1 << length) - 1
        if value < bound:
            return value
        if self.bits(1):
            return value - (1 << (length - 1))
        return highest(value, 1 << ((length - 1) // self.width * self.width), bound)

    def operand(self, value: int) -> int:
        return self.fit(value, self.limit)

    def uniform(self) -> int:
        return self.under(self.limit)

    def near_top(self, bound: int) -> int:
        return bound - 1 - self.under((bound >> self.pick(8, 16, bound.bit_length() // 2)) + 1) % bound

    def special(self) -> int:
        """Limbs of a few kinds among 0, 1, D/2, D - 1, those of p and of -p, and their neighbours."""
        return self._blend(self._specials)

    def extreme(self) -> int:
        """Limbs that are mostly 0 or all ones: what a sum looks like after, or just before, a ripple."""
        return self._blend(self._extremes)

    def _blend(self, kinds: Sequence[int]) -> int:
        dice = self.bits(64)
        value = kinds[(dice >> 8 & 255) % len(kinds)]
        for shift in range(16, 24 + (dice & 3) % 3 * 8, 8):
            value = self.mix(value, kinds[(dice >> shift & 255) % len(kinds)])
        return value if dice & 12 else self.mix(value, self.bits(self._span))

    def runs(self) -> int:
        value = 0
        for _ in range(1 + self.bits(3)):
            value ^= (1 << self.under(self.limit.bit_length() + 1)) - 1
        return self.operand(value if self.bits(2) else self.p - value)

    def near_ones(self) -> int:
        noise = self.each_limb * low_bits(-1, self.under(self.width - 2))
        return self.operand(~(self.bits(self._span) & noise))

    def odd_multiples(self, zeros: int) -> int:
        """Each limb is an odd multiple of 2^zeros."""
        kept = self.each_limb * (self.limb_mask >> zeros << zeros)
        return self.pick(0, -1, self.bits(self._span), self.bits(self._span)) & kept | self.each_limb << zeros

    def boundary(self, ceiling: int) -> int:
        """A sum below about `ceiling` that is hard to compare with p, a multiple of p or R, or to take p from."""
        centre = self.pick(self.p, self.p, self.p * (1 + self.under(ceiling // self.p)), self.layout.radix)
        centre = centre if centre <= ceiling else self.p
        position, sign = self.position(), self.pick(1, -1)
        match self.under(6):
            case 0:
                value = centre + sign * (self.pick(0, 1, 1, 2) << self.pick(0, position))
            case 1:  # The top limbs agree, and the rest are anything.
                value = centre ^ low_bits(self.pick(centre ^ self.special(), self.uniform()), position)
            case 2:  # One limb decides, and those below it may say otherwise.
                value = centre + (sign << position) - sign * low_bits(self.mix(0, self.uniform()), position)
            case 3:
                value = centre + sign * low_bits(self.extreme(), position + self.pick(0, self.width))
            case 4:
                value = self.fit(self.mix(centre, self.pick(self.special(), self.uniform())), ceiling)
            case _:
                value = self.fit(self.extreme(), ceiling)
        return abs(value)

    def close_call(self) -> int:
        """A sum that agrees with p above one limb. Each limb takes its turn to be the larger, and the smaller."""
        turn = next(self._turns)
        position, is_above = turn // 2 % self.limbs * self.width, turn % 2
        limb = self.p >> position & self.limb_mask
        room = self.limb_mask - limb if is_above else limb
        gap = min(room, self.pick(1, 1, room, 1 + self.under(room + 1), 1 << self.under(self.width)))
        below = self.pick(self.p, self.uniform(), self.mix(self.p, self.uniform()), is_above - 1)
        return (self.p >> position) + (gap if is_above else -gap) << position | low_bits(below, position)

    def repeats(self) -> Pair:
        """Two numbers made of the same few limbs, for kernels that compare or subtract parts of their operands."""
        first, second = (self.bits(self.width) * self.each_limb for _ in range(2))
        x = self.mix(first, self.pick(second, ~first, first ^ self.each_limb, self.uniform()))
        return self.operand(x), self.operand(self.pick(x, ~x, self.p - x, self.mix(x, second)))

    def unit(self, bound: int, variety: int) -> Pair:
        """A number below the bound, and its inverse mod p. Inverses are dear, so only `variety` are made."""
        slot = self.under(variety)
        if (bound, slot) not in self._units:
            short, special = self.under(bound) >> self.position(), self.fit(self.special(), bound)
            value = (self.near_top(bound), self.under(bound), self.near_top(bound), short, special)[slot % 5]
            value = max(value, 1)
            while math.gcd(value, self.p) != 1:
                value -= 1
            self._units[bound, slot] = value, pow(value, -1, self.p)
        return self._units[bound, slot]

    def lift(self, residue: int) -> int:
        """Any operand in this class mod p."""
        residue %= self.p
        return residue + self.p * self.under((self.limit - 1 - residue) // self.p + 1)

    def steps_to_zero_limb(self, start: int, step: int, position: int) -> int | None:
        """A k for which the limb of start + k*step at this position is zero. Often it fits a limb itself."""
        ignored = max(0, position - 2 * self.width)  # A limb times these bits barely reaches the position.
        window = 1 << (position - ignored)
        return steps_to_window(start >> ignored, step >> ignored, window << self.width, window)

    def split(self, value: int) -> list[int]:
        mask = self.limb_mask
        return [value >> position & mask for position in range(0, self.radix_bits, self.width)]

    def quotient_of(self, product: int) -> int:
        """The M that makes product + M*p a multiple of R."""
        return product * self.layout.negative_inverse & (self.layout.radix - 1)

    def awkward_quotient(self) -> int:
        """An M for the reduction to find."""
        if self.bits(1):
            return self.special()
        return self.mix(self.quotient_limb() * self.each_limb, self.pick(self.extreme(), self.bits(self._span)))

    def quotient_limb(self) -> int:
        return self.pick(*self._awkward_multipliers) if self.bits(2) else self.pick(1, self.limb_mask)

    @cached_property
    def _awkward_multipliers(self) -> list[int]:
        """Limbs m that put 0 or all ones in a limb of m*p, or 1, D/2 or all ones in the low half of m*p[j]."""
        width, mask, found = self.width, self.limb_mask, [0]
        positions = range(0, self.p.bit_length(), width)
        for position in positions[:: math.ceil(len(positions) / 32)]:
            for step in self.p, -self.p:
                m = 0
                for _ in range(3):
                    m += 1 + (self.steps_to_zero_limb((m + 1) * step, step, position) or 0)
                    if m > mask:
                        break
                    found.append(m)
            if limb := self.p >> position & mask:
                inverse = binary_inverse(limb >> trailing_zeros(limb), width)
                found += inverse, -inverse & mask, 1 << (width - 1 - trailing_zeros(limb))
        return found

    def reduction_addend(self, m: int) -> int:
        """A t whose low limb calls for m*p, and whose other limbs ripple as that is added, whole or by halves."""
        addend, mask = m * self.p, self.limb_mask
        if self.bits(1):
            lows = sum((m * (self.p >> at & mask) & mask) << at for at in range(0, self.radix_bits, self.width))
            addend = self.pick(lows, addend - lows)
        return (self.extreme() - addend) & ~mask | -m * self.p & mask


def highest(residue: int, modulus: int, bound: int) -> int:
    """The largest number below the bound in this residue class. It may be negative."""
    return bound - 1 - (bound - 1 - residue) % modulus
