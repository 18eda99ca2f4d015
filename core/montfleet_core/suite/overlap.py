"""Which arguments of a call may be the same memory. No two may ever overlap in part."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import combinations


class Overlap(StrEnum):
    Z_X = "z == x"
    Z_Y = "z == y"
    X_Y = "x == y"


def as_overlap(value: object) -> object:
    """In either order, however it is spaced."""
    found = re.fullmatch(r"\s*([zxy])\s*==?\s*([zxy])\s*", value.lower()) if isinstance(value, str) else None
    return " == ".join(sorted(found.groups(), key="zxy".index)) if found else value


def allows(allowed: Collection[Overlap], places: Sequence[object]) -> bool:
    """`places` says where z, x and perhaps y lie."""
    pairs = combinations(zip("zxy", places, strict=False), 2)
    return all(f"{one} == {other}" in allowed for (one, here), (other, there) in pairs if here == there)


def squares_need_a_copy(allowed: Collection[Overlap]) -> bool:
    """Whether some square that is allowed would be a forbidden `mont_mul(z, x, x)`."""
    return not allows(allowed, "xxx" if Overlap.Z_X in allowed else "zxx")


def describe(allowed: Collection[Overlap]) -> str:
    return ", ".join(each for each in Overlap if each in allowed) or "none"
