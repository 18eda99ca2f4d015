"""Writes Montgomery products as straight-line C, with a fault in one addition if that is asked for."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

ZERO = "0"


class Slip(Enum):
    """The carry that a sum gives instead, and the borrow that a difference does."""

    LOST_RIPPLE = "(limb_t)({a} + {b}) < {a}", "{a} < {b}"  # It forgets that the carry in may pass right through.
    CARRY_BY_COMPARE = "{word} < {a}", "{word} > {a}"  # The word may come round to where it began.
    DROPPED_CARRY = "0", "0"


class Fault(NamedTuple):
    site: int  # Among the additions and subtractions of one function.
    slip: Slip


class Body:
    """Each word is the name of a C constant."""

    def __init__(self, limbs: int, fault: Fault | None) -> None:
        self.limbs, self._fault = limbs, fault
        self.lines: list[str] = []
        self.takes_a_carry: list[bool] = []  # For each site.

    def word(self, expression: str, kind: str = "limb_t") -> str:
        name = f"w{len(self.lines)}"
        self.lines.append(f"  __attribute__((unused)) const {kind} {name} = {expression};")
        return name

    def multiply(self, a: str, b: str) -> tuple[str, str]:
        whole = self.word(f"(wide_t){a} * {b}", "wide_t")
        return self.word(whole), self.word(f"{whole} >> LIMB_BITS")

    def add(self, left: Sequence[str], right: Sequence[str], sign: str = "+") -> list[str]:
        """As many words as `left` has, and then the carry."""
        words, carry = [], ZERO
        for a, b in zip(left, [*right, *[ZERO] * len(left)], strict=False):
            word, carry = self._add_words(a, b, carry, sign)
            words.append(word)
        return [*words, carry]

    def _add_words(self, a: str, b: str, carry: str, sign: str) -> tuple[str, str]:
        terms = [each for each in (a, b, carry) if each != ZERO]
        if len(terms) < 2 and sign == "+":
            return next(iter(terms), ZERO), ZERO
        whole = self.word(f"(wide_t){a} {sign} {b} {sign} {carry}", "wide_t")
        word, out = self.word(whole), f"{whole} >> LIMB_BITS & 1"
        if self._fault and self._fault.site == len(self.takes_a_carry):
            out = self._fault.slip.value[sign == "-"].format(a=a, b=b, word=word)
        self.takes_a_carry.append(carry != ZERO)
        return word, self.word(out)


Method = Callable[[Body, list[str], list[str]], list[str]]  # It gives n + 1 words, below 2p. x is y in a square.


def comba(body: Body, x: list[str], y: list[str]) -> list[str]:
    """Product scanning, in an accumulator of three words."""
    n, total, m, result = body.limbs, [ZERO] * 3, list[str](), []
    for column in range(2 * n - 1):
        places = [(i, column - i) for i in range(n) if 0 <= column - i < n]
        for i, j in places:
            if x is not y or i == j:
                total = body.add(total, body.multiply(x[i], y[j]))[:3]
            elif i < j:
                once = body.multiply(x[i], x[j])
                total = body.add(total, body.add(once, once))[:3]
        for i, j in places:
            if i == len(m):
                m.append(body.word(f"{total[0]} * MU"))
            total = body.add(total, body.multiply(m[i], f"MODULUS[{j}]"))[:3]
        result.append(total[0])
        total = [*total[1:], ZERO]
    return [*result[n:], *total[:2]]


def cios(body: Body, x: list[str], y: list[str]) -> list[str]:
    total = [ZERO] * (body.limbs + 1)
    for limb in y:
        total = _with_row(body, [*total, ZERO], x, limb)
        total = _without_low_word(body, total)
    return total


def sos(body: Body, x: list[str], y: list[str]) -> list[str]:
    """The whole product, and then its reduction."""
    n = body.limbs
    total = _square(body, x) if x is y else _rows(body, [(i, x, limb) for i, limb in enumerate(y)])
    late = ZERO
    for _ in range(n):
        *window, carry = _without_low_word(body, [*total[: n + 1], ZERO], late)
        total, late = [*window, *total[n + 1 :]], carry
    return [*total, late]


def _square(body: Body, x: list[str]) -> list[str]:
    cross = _rows(body, [(2 * i + 1, x[i + 1 :], limb) for i, limb in enumerate(x[:-1])])
    diagonal = [half for limb in x for half in body.multiply(limb, limb)]
    return body.add(body.add(cross, cross)[:-1], diagonal)[:-1]


def _rows(body: Body, rows: Sequence[tuple[int, list[str], str]]) -> list[str]:
    """The sum of each number times its limb, from its place up."""
    total = [ZERO] * 2 * body.limbs
    for place, number, limb in rows:
        window = slice(place, place + len(number) + 1)
        total[window] = _with_row(body, total[window], number, limb)
    return total


def _with_row(body: Body, total: list[str], number: Sequence[str], limb: str) -> list[str]:
    """One chain of carries adds the low halves, and another the high."""
    lows, highs = zip(*(body.multiply(each, limb) for each in number), strict=True)
    total = body.add(total, lows)[:-1]
    return [total[0], *body.add(total[1:], highs)[:-1]]


def _without_low_word(body: Body, total: list[str], late_carry: str = ZERO) -> list[str]:
    n = body.limbs
    total = _with_row(body, total, [f"MODULUS[{j}]" for j in range(n)], body.word(f"{total[0]} * MU"))
    return [*total[1:n], *body.add(total[n:], [late_carry])[:-1]]


def body_of(method: Method, limbs: int, *, squares: bool, fault: Fault | None = None) -> Body:
    body = Body(limbs, fault)
    x = [body.word(f"x[{j}]") for j in range(limbs)]
    total = method(body, x, x if squares else [body.word(f"y[{j}]") for j in range(limbs)])
    *less, borrow = body.add(total, [f"MODULUS[{j}]" for j in range(limbs)], "-")
    keep = body.word(f"opaque(-{borrow})")
    body.lines += (f"  z[{j}] = ({total[j]} & {keep}) | ({less[j]} & ~{keep});" for j in range(limbs))
    return body


def source_of(product: Body, square: Body | None = None) -> str:
    lines = ['#include "common/limbs.h"']
    lines += "void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {", *product.lines, "}"
    if square:
        lines += "void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {", *square.lines, "}"
    return "\n".join(lines)
