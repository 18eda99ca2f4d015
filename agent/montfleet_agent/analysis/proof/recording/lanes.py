"""Vector operations, lane by lane. Each target's instructions are spelt in these."""

from collections.abc import Sequence
from dataclasses import dataclass

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof import doubles
from montfleet_agent.analysis.proof.nodes import FROM_INTEGER, FUSED, OPAQUE
from montfleet_agent.analysis.proof.recording.recorder import Recorder, belong_together, is_number
from montfleet_agent.analysis.taint import UNKNOWN, Bytes

BITWISE = ("INT_AND", "INT_OR", "INT_XOR", "INT_NEGATE")

_WORD, _HALF = 8, 4


def split(vector: Bytes, size: int) -> list[Bytes]:
    return [vector[start : start + size] for start in range(0, len(vector), size)]


def flattened(lanes: Sequence[Bytes]) -> Bytes:
    return [byte for lane in lanes for byte in lane]


def repeated(lane: Bytes, like: Bytes) -> Bytes:
    return lane * (len(like) // len(lane))


def low_halves(vector: Bytes, size: int = _WORD) -> Bytes:
    return flattened(split(vector, size // 2)[::2])


def widened(vector: Bytes, size: int = _HALF) -> Bytes:
    return flattened([lane + [0] * size for lane in split(vector, size)])


@dataclass(frozen=True)
class Lanes:
    """A `size` is that of one lane, in bytes."""

    recorder: Recorder
    rounding: int | None = doubles.TO_NEAREST

    def each(self, operation: str, size: int, *vectors: Bytes) -> Bytes:
        lanes = zip(*(split(vector, size) for vector in vectors), strict=True)
        return flattened([self.recorder.compute(operation, operands, size) for operands in lanes])

    def shifted(self, operation: str, size: int, vector: Bytes, distance: Bytes) -> Bytes:
        return flattened([self.recorder.compute(operation, (lane, distance), size) for lane in split(vector, size)])

    def mask(self, test: str, size: int, a: Bytes, b: Bytes) -> Bytes:
        """All ones where the test holds."""
        bits = [self.recorder.compute(test, pair, 1) for pair in zip(split(a, size), split(b, size), strict=True)]
        return self.each("INT_2COMP", size, flattened([bit + [0] * (size - 1) for bit in bits]))

    def least(self, size: int, a: Bytes, b: Bytes) -> Bytes:
        """Of unsigned lanes."""
        pairs = zip(split(a, size), split(b, size), strict=True)
        return flattened([self.recorder.select(self.recorder.compute("INT_LESS", pair, 1), *pair) for pair in pairs])

    def long_products(self, a: Bytes, b: Bytes) -> Bytes:
        """Of 32-bit lanes, in 64."""
        return self.each("INT_MULT", _WORD, widened(a), widened(b))

    def bitwise(self, operation: str, *vectors: Bytes) -> Bytes:
        """The instruction does not say how wide the lanes are, so that is read from the operands."""
        words = zip(*(split(vector, _WORD) for vector in vectors), strict=True)
        sized = ((_HALF if any(map(_holds_two_lanes, each)) else len(each[0]), each) for each in words)
        return flattened([self.each(operation, size, *operands) for size, operands in sized])

    def and_not(self, a: Bytes, b: Bytes) -> Bytes:
        return self.bitwise("INT_AND", a, self.bitwise("INT_NEGATE", b))

    def blended(self, mask: Bytes, if_set: Bytes, if_clear: Bytes) -> Bytes:
        return self.bitwise("INT_OR", self.bitwise("INT_AND", if_set, mask), self.and_not(if_clear, mask))

    def fused(self, a: Bytes, b: Bytes, addend: Bytes) -> Bytes:
        return self._rounded(FUSED, a, b, addend)

    def real_sum(self, a: Bytes, b: Bytes) -> Bytes:
        return self.fused(b, _doubles(1.0, b), a)

    def real_difference(self, a: Bytes, b: Bytes) -> Bytes:
        return self.fused(b, _doubles(-1.0, b), a)

    def real_product(self, a: Bytes, b: Bytes) -> Bytes:
        return self.fused(a, b, _doubles(-0.0, a))

    def from_integers(self, vector: Bytes) -> Bytes:
        """Of 64 bits."""
        return self._rounded(FROM_INTEGER, vector) if len(vector) % _WORD == 0 else [UNKNOWN] * _WORD

    def _rounded(self, operation: str, *vectors: Bytes) -> Bytes:
        if self.rounding not in (doubles.TO_NEAREST, doubles.TOWARDS_ZERO):
            return self.each(OPAQUE, _WORD, *vectors)
        return self.each(operation, _WORD, *vectors, repeated(taint.known(self.rounding, _WORD), vectors[0]))


def moved(operation: str, operands: Sequence[Bytes]) -> Bytes | None:
    """The result, if the operation only moves bytes about. That is how p-code picks and places a lane."""
    if len(operands) != 2:
        return None
    a, b = operands
    if operation in ("INT_OR", "INT_ADD"):
        pairs = [sorted(pair, key=_is_zero) for pair in zip(a, b, strict=True)]
        return [kept for kept, _ in pairs] if all(_is_zero(other) for _, other in pairs) else None
    if operation in ("INT_MULT", "INT_AND") and all(map(is_number, a)):
        a, b = b, a
    if not all(map(is_number, b)):
        return None
    if operation in ("INT_LEFT", "INT_RIGHT") and taint.number(b) % 8 == 0:
        return taint.compute(operation, operands, len(a))
    if operation == "INT_MULT" and taint.number(b) <= 1:
        return a if any(b) else b
    if operation == "INT_AND" and set(b) <= {0, 0xFF}:
        return [byte if kept else 0 for byte, kept in zip(a, b, strict=True)]
    return None


def _is_zero(byte: int) -> bool:
    return is_number(byte) and byte == 0


def _holds_two_lanes(word: Bytes) -> bool:
    if len(word) < _WORD:
        return False
    if all(map(is_number, word)):
        return word[:_HALF] == word[_HALF:] and len(set(word)) > 1
    return not belong_together(word[_HALF - 1], word[_HALF]) and any(word[_HALF:])


def _doubles(number: float, like: Bytes) -> Bytes:
    return repeated(taint.known(doubles.bits_of(number), _WORD), like)
