"""Where a timed plan may run. Among these cores the scheduler finds the idlest, and the executor stays on it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from montfleet_agent.devices.sensors import SYSFS, read_numbers, read_text

BIG_CORE_SHARE = 0.85  # Of the greatest capacity. Cores of one kind differ a little in their top clocks.


def parse_cpu_list(text: str) -> set[int]:
    """Such as "0-2,5"."""
    spans = (part.split("-") for part in text.split(",") if part[:1].isdigit())
    return {core for span in spans for core in range(int(span[0]), int(span[-1]) + 1)}


class Cores:
    def __init__(self, allowed: set[int], sysfs: Path = SYSFS) -> None:
        self._sysfs, self._cpus = sysfs, sysfs / "devices/system/cpu"
        isolated, online = (parse_cpu_list(read_text(self._cpus / name)) for name in ("isolated", "online"))
        # A process starts with every core but the isolated ones. If it has fewer, its owner chose them.
        if not allowed >= online - isolated:
            isolated &= allowed
        big = self._big_among(allowed | isolated)
        self.isolated = isolated & big
        self.shared = self._big_among(allowed - isolated) or allowed

    def _big_among(self, cores: set[int]) -> set[int]:
        """Times from big and little cores must not be mixed."""
        if intel_big := cores & parse_cpu_list(read_text(self._sysfs / "devices/cpu_core/cpus")):
            return intel_big
        capacity = {core: sum(read_numbers([self._cpus / f"cpu{core}/cpu_capacity"])) for core in cores}
        return {core for core in cores if capacity[core] >= BIG_CORE_SHARE * max(capacity.values())}

    @contextmanager
    def claim(self) -> Iterator[set[int]]:
        """Confines this thread, and so what it starts, to an isolated core if one is free. It never waits."""
        with ExitStack() as stack:
            stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            for core in sorted(self.isolated):
                with suppress(OSError):  # Another agent has it, or a cpuset keeps this one out.
                    # Nothing balances the load on an isolated core. Its folder is a lock that every user can take.
                    folder = os.open(self._cpus / f"cpu{core}", os.O_RDONLY)
                    stack.callback(os.close, folder)
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.sched_setaffinity(0, {core})
                    break
            else:
                with suppress(OSError):  # They have gone offline since.
                    os.sched_setaffinity(0, self.shared)
            yield os.sched_getaffinity(0)
