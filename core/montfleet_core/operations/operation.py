"""What an operation's module declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

Argument = Sequence[int]  # Its elements.
Arguments = tuple[Argument, Argument]  # x and y.
_Item = TypeVar("_Item")


class Ring(Protocol):
    @property
    def modulus(self) -> int: ...

    @property
    def scale(self) -> int:
        """R."""

    @property
    def scale_inverse(self) -> int: ...

    @property
    def nonresidue(self) -> int:
        """u^2, in Fp2."""


class Source(Protocol):
    """The gate's seeded numbers, from which an operation aims its operands. Any that are out of range are dropped."""

    ring: Ring
    limit: int  # Operands are below this.

    def under(self, bound: int) -> int: ...

    def pick(self, *options: _Item) -> _Item: ...

    def operand(self) -> int:
        """Uniform, near the limit, or with limbs that upset carries."""

    def awkward_sum(self) -> int:
        """Below about twice the limit, and hard to reach without a ripple, or to compare with p."""

    def ripple(self) -> int:
        """An operand whose limbs are mostly zero or all ones."""

    def factors(self) -> tuple[int, int]:
        """A pair that the gate of the product aims."""

    def unit(self) -> tuple[int, int]:
        """An operand, and its inverse mod p."""

    def lift(self, residue: int) -> int:
        """Any operand in this class mod p."""


class Widths(NamedTuple):
    """How many elements each argument has. Only arguments of one width may be the same."""

    z: int
    x: int
    y: int  # Zero if there is no y.


@dataclass(frozen=True)
class Operation:
    widths: Widths
    # One round of its chain: each call's operation, and its arguments in order. The operation itself is called twice.
    # z starts as a copy of x.
    chain: Sequence[tuple[str, str]]
    # What so many rounds leave in x and y. All are plain residues, and all start as units.
    chain_end: Callable[[Ring, Argument, Argument, int], Arguments]
    # Each element of z times R, mod p. It is run on numbers for the oracle, and on polynomials as the goal of a proof.
    formula: Callable[[Ring, Sequence[Any], Sequence[Any]], Sequence[Any]] | None = None
    oracle: Callable[[Ring, Argument], Argument] | None = None  # For one with no formula, and so no proof.
    families: Mapping[str, Callable[[Source], Arguments]] = field(default_factory=dict)  # Of directed operands.
    cost: int = 1  # Roughly, in products. Counts of calls are divided by it.
    needs_prime: bool = False

    @property
    def width(self) -> int:
        """That of its widest argument."""
        return max(self.widths)

    def result(self, ring: Ring, x: Argument, y: Argument) -> Argument:
        if self.formula:
            return [each * ring.scale_inverse % ring.modulus for each in self.formula(ring, x, y)]
        assert self.oracle
        return self.oracle(ring, x)
