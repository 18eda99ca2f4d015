"""Counts the CPU time of processes on Linux. `time` misses those in a sandbox, the compilers among them."""

import ctypes
import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig.running import descendants

_PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


def adopt_orphans() -> None:
    """A sandbox's first process and an analysis worker outlive their parents, which so never learn their CPU time."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_orphans(but: int | None = None) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid != but:
            os.waitpid(ended.si_pid, 0)


def cpu_seconds_of(pids: Iterable[int]) -> float:
    """With that of their children which have ended."""
    ticks = 0
    for pid in pids:
        with suppress(OSError):  # It may end meanwhile.
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def cpu_seconds_of_descendants() -> float:
    """Living or not."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime + cpu_seconds_of(descendants(os.getpid()))
