"""How a field's numbers are cut into limbs, and what a product is under that cut."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from montfleet_core.operations import Op

USUAL_NONRESIDUE = -1


@dataclass(frozen=True)
class Layout:
    modulus: int
    limb_bits: int
    limbs: int
    is_plain: bool = False
    nonresidue: int = USUAL_NONRESIDUE  # u^2, in Fp2.

    @cached_property
    def radix(self) -> int:
        """D^n: the first number that does not fit."""
        return 1 << (self.limb_bits * self.limbs)

    @property
    def scale(self) -> int:
        """R: a residue is stored as itself times this."""
        return 1 if self.is_plain else self.radix

    @cached_property
    def scale_inverse(self) -> int:
        return pow(self.scale, -1, self.modulus)

    @cached_property
    def negative_inverse(self) -> int:
        """-1/p mod R. Its lowest limb is mu."""
        return -pow(self.modulus, -1, self.radix) % self.radix

    @property
    def limb_mask(self) -> int:
        return (1 << self.limb_bits) - 1

    @property
    def word_bits(self) -> int:
        """The width of `limb_t`."""
        return 32 if self.limb_bits <= 32 else 64

    @property
    def value_bytes(self) -> int:
        return self.limbs * self.word_bits // 8

    def product(self, x: int, y: int) -> int:
        return x * y * self.scale_inverse % self.modulus

    def result(self, op: Op, x: int, y: int) -> int:
        """Each argument is one number, as `whole` makes it."""
        definition, widths = op.definition, op.definition.widths
        if definition.width == 1:  # Sheets are long, and most are of these.
            return definition.result(self, (x,), (y,))[0]
        return self.whole(definition.result(self, self.elements(x, widths.x), self.elements(y, widths.y)))

    def whole(self, elements: Sequence[int]) -> int:
        """An argument of several elements as one number, whose limbs are theirs in turn."""
        return sum(element * self.radix**place for place, element in enumerate(elements))

    def elements(self, whole: int, count: int) -> list[int]:
        bits = self.limb_bits * self.limbs
        return [whole >> bits * place & self.radix - 1 for place in range(count)]

    def for_arguments_of(self, op: Op) -> "Layout":
        """It encodes and decodes those numbers. Each gets the room of the widest argument."""
        return self if op.definition.width == 1 else replace(self, limbs=self.limbs * op.definition.width)

    def unreduced_product(self, x: int, y: int) -> int:
        """(xy + Mp)/R, for the one M below R that makes the division exact."""
        quotient = x * y * self.negative_inverse % self.radix
        return (x * y + quotient * self.modulus) // self.radix

    def split(self, value: int) -> list[int]:
        mask, bits = self.limb_mask, self.limb_bits
        return [value >> shift & mask for shift in range(0, bits * self.limbs, bits)]

    def join(self, limbs: Sequence[int]) -> int:
        value = 0
        for limb in reversed(limbs):
            value = (value << self.limb_bits) + limb
        return value

    def encode(self, values: Iterable[int]) -> bytes:
        """The values as a kernel sees them in memory."""
        if self.limb_bits == self.word_bits:
            size = self.value_bytes
            return b"".join(value.to_bytes(size, "little") for value in values)
        return b"".join(self._words.pack(*self.split(value)) for value in values)

    def decode(self, memory: bytes) -> list[tuple[int, ...]]:
        """The limbs of each value in memory, which a faulty kernel may have left too wide."""
        return list(self._words.iter_unpack(memory))

    @cached_property
    def _words(self) -> struct.Struct:
        return struct.Struct(f"<{self.limbs}{'I' if self.word_bits == 32 else 'Q'}")
