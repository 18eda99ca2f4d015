"""The bytes between Python and an executor. A device does one thing: it runs a plan.

A plan is little-endian 32-bit words:

    images, blocks, launches, slices in all
    for each image:   size, bytes
    for each block:   image, size, bytes
    for each launch:  slices, data offset
                      for each image:  image, address, offset
                      for each slice:  block, count, seed, stack offset

The answer is each block as the run left it, then each slice's nanoseconds as a double.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain
from typing import NamedTuple, Self

from montfleet_core.operations import Op

_BLOCK_HEADER = struct.Struct("<6I8x")


class Kind(IntEnum):
    APPLY = 0
    APPLY_BATCH = 1
    CHAIN = 2
    BATCH = 3


class Aliasing(IntEnum):
    DISTINCT = 0
    Z_IS_X = 1
    Z_IS_Y = 2
    Y_IS_X = 3
    ALL_ALIASED = 4


class Fault(IntEnum):
    NONE = 0
    WRONG_RESULT = 1
    STRAY_WRITE = 2
    OPERAND_CHANGED = 3


class Crash(Exception):
    """A build crashed, hung or garbled the answer. It `trapped` if its own instruction is known to be the cause."""

    def __init__(self, reason: str, log: str = "", *, trapped: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.log, self.trapped = reason, log, trapped


@dataclass(frozen=True)
class Block:
    """One piece of work: `struct mf_block` and its three columns of encoded values."""

    kind: Kind
    op: Op
    rows: int
    x: bytes
    y: bytes
    z: bytes
    aliasing: Aliasing = Aliasing.DISTINCT
    fault: Fault = Fault.NONE
    fault_row: int = 0

    @property
    def size(self) -> int:
        return _BLOCK_HEADER.size + 3 * len(self.x)

    def encode(self) -> bytes:
        header = _BLOCK_HEADER.pack(self.kind, self.op.number, self.aliasing, self.rows, 0, 0)
        return b"".join((header, self.x, self.y, self.z))

    def after(self, memory: bytes) -> Self:
        """The block as a run left it."""
        *_, fault, fault_row = _BLOCK_HEADER.unpack_from(memory)
        if fault > max(Fault) or fault_row >= self.rows:
            raise Crash("it overwrote the harness's memory")
        x, y, z = (memory[i : i + len(self.x)] for i in range(_BLOCK_HEADER.size, self.size, len(self.x)))
        return replace(self, x=x, y=y, z=z, fault=Fault(fault), fault_row=fault_row)


class Placement(NamedTuple):
    image: int
    address: int = 0
    offset: int = 0


class Slice(NamedTuple):
    block: int
    calls: int = 0
    seed: int = 0
    stack_offset: int = 0


@dataclass(frozen=True)
class Launch:
    placements: Sequence[Placement]
    slices: Sequence[Slice]
    data_offset: int = 0


@dataclass(frozen=True)
class Answer:
    blocks: Sequence[Block]
    durations_ns: Sequence[Sequence[float]]  # By launch, then by slice.


@dataclass(frozen=True)
class Plan:
    images: Sequence[bytes]
    blocks: Sequence[tuple[int, Block]]  # Each with the index of the image that works on it.
    launches: Sequence[Launch]
    seconds: float  # The CPU time after which it counts as hung.

    @property
    def slice_count(self) -> int:
        return sum(len(launch.slices) for launch in self.launches)

    def only(self, image: int) -> Self:
        """The same plan, with the slices of one image alone."""
        launches = [
            replace(launch, slices=[piece for piece in launch.slices if self.blocks[piece.block][0] == image])
            for launch in self.launches
        ]
        return replace(self, launches=launches)

    def encode(self) -> bytes:
        parts = [_words(len(self.images), len(self.blocks), len(self.launches), self.slice_count)]
        for image in self.images:
            parts += _words(len(image)), image
        for index, block in self.blocks:
            parts += _words(index, block.size), block.encode()
        for launch in self.launches:
            parts.append(_words(len(launch.slices), launch.data_offset, *chain(*launch.placements)))
            parts.append(_words(*chain(*launch.slices)))
        return b"".join(parts)

    def read_answer(self, answer: bytes) -> Answer:
        if len(answer) != sum(block.size for _, block in self.blocks) + 8 * self.slice_count:
            raise Crash("it ended the process, or wrote to standard output")
        offset, blocks, durations = 0, [], []
        for _, block in self.blocks:
            blocks.append(block.after(answer[offset : offset + block.size]))
            offset += block.size
        for launch in self.launches:
            durations.append(struct.unpack_from(f"<{len(launch.slices)}d", answer, offset))
            offset += 8 * len(launch.slices)
        if not all(0 <= ns < math.inf for ns in chain(*durations)):
            raise Crash("it overwrote the harness's memory")
        return Answer(blocks, durations)


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)
