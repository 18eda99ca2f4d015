"""Finds a point of a lattice that is near a given one."""

from collections.abc import Sequence
from operator import mul

Vector = Sequence[int]


class Lattice:
    """With its basis reduced by LLL, in integers alone."""

    def __init__(self, basis: Sequence[Vector]) -> None:
        self.basis = [list(each) for each in basis]
        self._volumes = [1]  # Squared, of the first few vectors.
        self._shadows: list[list[int]] = []  # Gram-Schmidt coefficients, times those volumes.
        for vector in self.basis:
            self._shadows.append(shadows := list[int]())
            self._volumes.append(self._project(vector, shadows, len(self._shadows)).pop())
        row = 1
        while row < len(self.basis):
            self._shorten(self.basis[row], self._shadows[row])
            before, last, this = self._volumes[row - 1 : row + 2]
            if 4 * (before * this + self._shadows[row][-1] ** 2) < 3 * last**2:
                self._swap(row)
                row = max(1, row - 1)
            else:
                row += 1

    def nearest(self, aim: Vector, start: Vector) -> tuple[int, ...]:
        """A point near the aim, among those that differ from the start by a vector of the lattice."""
        offset = [place - wanted for place, wanted in zip(start, aim, strict=True)]
        self._shorten(offset, self._project(offset, [], len(self.basis)))
        return tuple(wanted + each for wanted, each in zip(aim, offset, strict=True))

    def _project(self, vector: Vector, shadows: list[int], count: int) -> list[int]:
        """Fills in its shadows on the first few vectors."""
        for row in range(count):
            shadow = sum(map(mul, vector, self.basis[row]))
            for index, (own, other) in enumerate(zip(shadows, self._shadows[row], strict=True)):
                shadow = (self._volumes[index + 1] * shadow - own * other) // self._volumes[index]
            shadows.append(shadow)
        return shadows

    def _shorten(self, vector: list[int], shadows: list[int]) -> None:
        for row in reversed(range(len(shadows))):
            volume = self._volumes[row + 1]
            if times := (2 * shadows[row] + volume) // (2 * volume):
                vector[:] = [own - times * other for own, other in zip(vector, self.basis[row], strict=True)]
                for index, other in enumerate([*self._shadows[row], volume]):
                    shadows[index] -= times * other

    def _swap(self, row: int) -> None:
        """With the vector before it."""
        before, last, this = self._volumes[row - 1 : row + 2]
        *rest, shadow = self._shadows[row]
        self.basis[row - 1 : row + 1] = self.basis[row], self.basis[row - 1]
        self._shadows[row - 1 : row + 1] = rest, [*self._shadows[row - 1], shadow]
        self._volumes[row] = volume = (before * this + shadow**2) // last
        for later in self._shadows[row + 1 :]:
            second = (this * later[row - 1] - shadow * later[row]) // last
            later[row - 1 : row + 1] = (volume * later[row] + shadow * second) // this, second
