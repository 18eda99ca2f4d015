"""The instructions that only move bytes. Whatever is known of a byte goes with it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from montfleet_agent.analysis.taint import UNKNOWN, Bytes

EVERY_LANE = [0xFF] * 8  # A mask.

_BLOCK = 16
SUFFIXES = {"b": 1, "w": 2, "d": 4, "q": 8, "ps": 4, "pd": 8}
_BLOCK_SUFFIXES = {"32x4": (4, 16), "64x2": (8, 16), "64x4": (8, 32)}  # The size of a lane, and of a block.


class Move(NamedTuple):
    lane: int  # The bytes that each bit of a mask stands for.
    meaning: Callable[..., Bytes | None]  # It takes the size of the result, and then the sources.


def moved(name: str, kept: Bytes, mask: Bytes, *sources: Bytes) -> Bytes | None:
    """None, if it is not known where each byte comes from."""
    lane, meaning = MOVES[name]
    new = meaning(len(kept), *sources)
    if new is None or mask is EVERY_LANE:
        return new
    if (bits := bits_of(mask, len(kept) // lane)) is None:
        return None
    return list(chain(*(pair[bit] for bit, *pair in zip(bits, _split(kept, lane), _split(new, lane), strict=True))))


def bits_of(mask: Bytes, count: int) -> list[int] | None:
    used = mask[: (count + 7) // 8]
    return [used[index // 8] >> index % 8 & 1 for index in range(count)] if are_numbers(used) else None


def are_numbers(data: Bytes) -> bool:
    """A proof gives the bytes of an address a type of their own."""
    return all(type(byte) is int and byte < UNKNOWN for byte in data)


def _split(vector: Bytes, size: int) -> list[Bytes]:
    return [vector[start : start + size] for start in range(0, len(vector), size)]


def _low_part(part: int, size: int, source: Bytes) -> Bytes:
    return source[:part] + [0] * (size - part)


def _repeated(part: int, size: int, source: Bytes) -> Bytes:
    return source[:part] * (size // part)


def _picked(lane: int, size: int, indices: Bytes, *tables: Bytes) -> Bytes | None:
    lanes, lowest = _split(list(chain(*tables)), lane), indices[::lane]
    return list(chain(*(lanes[index % len(lanes)] for index in lowest))) if are_numbers(lowest) else None


def _picked_into_a_table(lane: int, size: int, table: Bytes, indices: Bytes, other: Bytes) -> Bytes | None:
    return _picked(lane, size, indices, table, other)


def _permuted(lane: int, size: int, first: Bytes, second: Bytes) -> Bytes | None:
    """By indices in the first, or in fours by an immediate."""
    if len(second) > 1:
        return _picked(lane, size, first, second)
    return list(
        chain(*(_split(four, lane)[second[0] >> at & 3] for four in _split(first, 4 * lane) for at in (0, 2, 4, 6)))
    )


def _shuffled_blocks(size: int, a: Bytes, b: Bytes, order: Bytes) -> Bytes:
    count = size // _BLOCK
    tables = [_split(a, _BLOCK)] * (count // 2) + [_split(b, _BLOCK)] * (count // 2)
    return list(chain(*(table[order[0] // count**index % count] for index, table in enumerate(tables))))


def _interleaved(half: int, size: int, a: Bytes, b: Bytes) -> Bytes:
    return list(chain(*map(list.__add__, _split(a, 8)[half::2], _split(b, 8)[half::2])))


def _extracted(part: int, size: int, vector: Bytes, index: Bytes) -> Bytes:
    return _split(vector, part)[index[0] % (len(vector) // part)]


def _inserted(size: int, vector: Bytes, part: Bytes, index: Bytes) -> Bytes:
    start = index[0] * len(part) % size
    return vector[:start] + part + vector[start + len(part) :]


def _families() -> Iterator[tuple[str, Move]]:
    for name, lane in COPIES.items():
        yield name, Move(lane, lambda size, source: source)
    for suffix, lane in SUFFIXES.items():
        yield f"vperm{suffix}", Move(lane, partial(_permuted, lane))
        yield f"vpermi2{suffix}", Move(lane, partial(_picked, lane))
        yield f"vpermt2{suffix}", Move(lane, partial(_picked_into_a_table, lane))
    for suffix in "bwdq":
        yield f"kmov{suffix}", Move(1, partial(_low_part, SUFFIXES[suffix]))
        yield f"vpbroadcast{suffix}", Move(SUFFIXES[suffix], partial(_repeated, SUFFIXES[suffix]))
    for kind in "if":
        for suffix, (lane, block) in _BLOCK_SUFFIXES.items():
            yield f"vbroadcast{kind}{suffix}", Move(lane, partial(_repeated, block))
            yield f"vextract{kind}{suffix}", Move(lane, partial(_extracted, block))
            yield f"vinsert{kind}{suffix}", Move(lane, _inserted)
        yield f"vshuf{kind}64x2", Move(8, _shuffled_blocks)


# With the size of their lanes. Only these leave the memory of a masked lane alone.
COPIES = {
    **{f"vmovdqu{8 * lane}": lane for lane in (1, 2, 4, 8)},
    **dict.fromkeys(["vmovdqa32", "vmovaps", "vmovups"], 4),
    **dict.fromkeys(["vmovdqa64", "vmovapd", "vmovupd"], 8),
}
MOVES = {
    **dict(_families()),
    "vmovd": Move(4, partial(_low_part, 4)),
    "vmovq": Move(8, partial(_low_part, 8)),
    "vbroadcastss": Move(4, partial(_repeated, 4)),
    "vbroadcastsd": Move(8, partial(_repeated, 8)),
    "vpshufd": Move(4, partial(_permuted, 4)),
    "vmovshdup": Move(4, lambda size, source: _permuted(4, size, source, [0b11_11_01_01])),
    "vmovsldup": Move(4, lambda size, source: _permuted(4, size, source, [0b10_10_00_00])),
    "vpunpcklqdq": Move(8, partial(_interleaved, 0)),
    "vpunpckhqdq": Move(8, partial(_interleaved, 1)),
    "vpextrq": Move(8, partial(_extracted, 8)),
    "vpinsrq": Move(8, _inserted),
}
