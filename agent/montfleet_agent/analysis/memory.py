"""The memory that a call may touch: its operands, its stack and its own image."""

import sys
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.stops import CannotFollow, Misconduct
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.taint import SECRET, UNKNOWN, UNWRITTEN, Bytes, CommonByte

STACK_BYTES = 256 * 2**10

_REAL_STACK_BYTES = 8 * 2**20
_NEAR = 0x8000  # How far from a region an address is still described by it.
_MAX_STALE_READS = 256


@dataclass
class Region:
    name: str
    start: int
    data: Bytes
    is_writable: bool = True
    first_written: int = sys.maxsize  # Its offset.
    is_shared: bool = False  # With a fork, until either writes.

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def fork(self) -> Self:
        self.is_shared = True
        return replace(self)

    def data_to_change(self, offset: int) -> Bytes:
        if self.is_shared:
            self.data, self.is_shared = self.data.copy(), False
        self.first_written = min(self.first_written, offset)
        return self.data


@dataclass
class StaticState:
    """What the calls to one build did with its own writable data."""

    first_write: str | None = None  # The instruction.
    written: set[int] = field(default_factory=set)
    inherited: set[int] = field(default_factory=set)  # Read by a call that had not written them.

    def add(self, memory: "Memory") -> None:
        self.written |= memory.statics_written
        self.inherited |= memory.statics_inherited

    @property
    def outlives_a_call(self) -> bool:
        return not self.written.isdisjoint(self.inherited)


class Memory:
    def __init__(self, call: Call, stack_top: int, statics: Region, constants: Region | None = None) -> None:
        self.stack = Region("the stack", stack_top - STACK_BYTES, [UNKNOWN | UNWRITTEN] * STACK_BYTES)
        self._operands = [_operand(call, name, address) for name, address in call.addresses.items()]
        self._statics = statics
        self._regions = [self.stack, *self._operands, *filter(None, [constants]), statics]
        self.position = 0  # The instruction that is running.
        self.stale_reads: list[int] = []  # Their positions.
        self.first_static_write: int | None = None
        self.statics_written: set[int] = set()
        self.statics_inherited: set[int] = set()
        self.reads_after_writing = False  # A part of x or y, after the same part of z.
        self._result_written: set[int] = set()

    def load(self, address: int, size: int) -> Bytes:
        region = self._region_of(address, size, "reads")
        offset = address - region.start
        data = region.data[offset : offset + size]
        if self._result_written and region.name in ("x", "y"):
            self.reads_after_writing |= not self._result_written.isdisjoint(range(offset, offset + size))
        elif region is self._statics:
            self.statics_inherited.update(set(range(address, address + size)) - self.statics_written)
        elif region is self.stack and UNKNOWN | UNWRITTEN in data:
            return self._unwritten(data)
        return data

    def store(self, address: int, data: Bytes) -> None:
        region = self._region_of(address, len(data), "writes")
        offset = address - region.start
        if not region.is_writable:
            raise Misconduct(f"writes to {region.name}, at byte {offset}")
        if region.name == "z":
            self._result_written.update(range(offset, offset + len(data)))
        elif region is self._statics:
            self.statics_written.update(range(address, address + len(data)))
            self.first_static_write = self.first_static_write or self.position
        region.data_to_change(offset)[offset : offset + len(data)] = data

    def fork(self) -> Self:
        twin = copy(self)
        twin._regions = [each.fork() for each in self._regions]
        twin.stack, *others, twin._statics = twin._regions
        twin._operands = others[: len(self._operands)]
        twin.statics_written, twin.statics_inherited = self.statics_written.copy(), self.statics_inherited.copy()
        twin.stale_reads, twin._result_written = self.stale_reads.copy(), self._result_written.copy()
        return twin

    @property
    def history(self) -> Hashable:
        """Only forks that agree in this may be merged."""
        touched = self.statics_written, self.statics_inherited, self._result_written
        return *map(frozenset, touched), self.reads_after_writing

    def merge(self, other: Self, common: CommonByte) -> None:
        for own, others in zip(self._regions, other._regions, strict=True):
            if own.data is not others.data:
                start = min(own.first_written, others.first_written)
                taint.merge(own.data_to_change(start), others.data, common, start)

    @property
    def result(self) -> Bytes:
        return self._operands[0].data

    def check_result(self) -> None:
        taint.require_written(taint.joined(self.result), "the result")

    def _unwritten(self, data: Bytes) -> Bytes:
        """Compilers may load more than they stored, and ignore the rest. So only a load of nothing else is noted."""
        if set(data) != {UNKNOWN | UNWRITTEN} or len(self.stale_reads) == _MAX_STALE_READS:
            return [UNKNOWN if byte == UNKNOWN | UNWRITTEN else byte for byte in data]
        self.stale_reads.append(self.position)
        return [UNKNOWN | taint.from_stale_read(len(self.stale_reads) - 1)] * len(data)

    def _region_of(self, address: int, size: int, verb: str) -> Region:
        for region in self._regions:
            if region.start <= address and address + size <= region.end:
                return region
        if self.stack.end - _REAL_STACK_BYTES < address < self.stack.start:
            raise CannotFollow(f"uses over {STACK_BYTES >> 10} KiB of stack")
        raise Misconduct(f"{verb} {size} bytes {self._place_of(address)}")

    def _place_of(self, address: int) -> str:
        for region in self._operands:
            if region.start - _NEAR < address < region.end + _NEAR:
                return f"at {region.name}{address - region.start:+d}, outside its {len(region.data)} bytes"
        if self.stack.start <= address < self.stack.end + _NEAR:
            return "of its caller's stack"
        return f"at {address:#x}, which is not its own"


def _operand(call: Call, name: str, address: int) -> Region:
    """z may be x or y, so what it holds at first is as secret as they are."""
    data = (call.contents or {}).get(name) or [UNKNOWN | SECRET] * call.sizes[name]
    return Region(name, address, list(data), is_writable=name == "z")
