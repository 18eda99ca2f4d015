"""Cycles from a hardware counter. Most virtual machines have none, and Linux may keep it from ordinary users."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from montfleet_core.targets import Target

CPU_CYCLES = (0, 0)  # PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES

_PERF_EVENT_OPEN = {Target.X86_64: 298, Target.AARCH64: 241, Target.ARMV7: 364}
_ATTRIBUTES = struct.Struct("=IIQ16xQQ16x")  # perf_event_attr: type, size, config, read_format and flags.
_READING = struct.Struct("=QQ")
_WITH_TIME_RUNNING = 1 << 1
# Time in the kernel cannot be left out of the time running, so its cycles are not left out either.
_DISABLED, _INHERIT, _ENABLE_ON_EXEC = 1 << 0, 1 << 1, 1 << 12
_THIS_THREAD, _ANY_CORE, _NO_GROUP, _CLOSE_ON_EXEC = 0, -1, -1, 8


class CycleCounter:
    def __init__(self, target: Target, event: tuple[int, int] = CPU_CYCLES) -> None:
        self._call, self._event = _PERF_EVENT_OPEN[target], event
        self._cycles = self._ns = 0

    @property
    def cycles_per_ns(self) -> float | None:
        return round(self._cycles / self._ns, 4) if self._cycles and self._ns else None

    def reset(self) -> None:
        self._cycles = self._ns = 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Counts the programs that this thread runs meanwhile, and not the thread itself."""
        if (descriptor := self._open()) < 0:
            yield
            return
        try:
            yield
            cycles, ns = _READING.unpack(os.read(descriptor, _READING.size))
            self._cycles, self._ns = self._cycles + cycles, self._ns + ns
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        (kind, config), flags = self._event, _DISABLED | _INHERIT | _ENABLE_ON_EXEC
        attributes = ctypes.create_string_buffer(
            _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, config, _WITH_TIME_RUNNING, flags)
        )
        arguments = map(ctypes.c_long, (_THIS_THREAD, _ANY_CORE, _NO_GROUP, _CLOSE_ON_EXEC))
        return int(ctypes.CDLL(None).syscall(ctypes.c_long(self._call), attributes, *arguments))
