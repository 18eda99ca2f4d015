"""Works on what a user wrote in a child process, under hard limits on CPU time and memory.

These limits are the last resort. Readers count their own work too, so that a refusal is the same on every machine.
"""

import gc
import math
import os
import pickle
import queue
import resource
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeVar, cast

from montfleet_core.errors import UserError

CPU_SECONDS = 2.8
MEMORY_BYTES = 400 * 2**20
MAX_CHILDREN = 2  # At once, for all of a process's threads.
_YARDSTICK_SECONDS = 0.0007  # On the kind of machine that the limits were chosen for.

T = TypeVar("T")


class OverLimit(UserError):
    """The machine may be to blame, so this is never kept as a finding about what was being read."""


def limited(subject: str, work: Callable[[], T], seconds: float = CPU_SECONDS) -> T:
    """What `work` returns or raises. It and its result must pickle. `subject` is what a refusal names."""
    # Forking takes milliseconds, but is safe only for a process with one thread.
    answer = _run_in_child(work, seconds) if threading.active_count() == 1 else _ask_a_launcher(work, seconds)
    if not answer:
        raise OverLimit(
            f"{subject}: could not be read within {seconds:g} s of CPU time and {MEMORY_BYTES >> 20} MiB of memory"
        )
    result, error = pickle.loads(answer)
    if error:
        raise error
    return cast(T, result)


def _run_in_child(work: Callable[[], object], seconds: float) -> bytes:
    """Empty if the child was stopped."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(reading)
        _be_the_child(work, seconds, writing)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.read()
    finally:
        _, status = os.waitpid(child, 0)
    return b"" if status else answer


def _be_the_child(work: Callable[[], object], seconds: float, output: int) -> NoReturn:
    try:
        gc.disable()  # It would copy the parent's memory, and close the parent's files.
        _limit_this_process(seconds)
        with os.fdopen(output, "wb") as pipe:
            pickle.dump(_outcome_of(work), pipe)
        os._exit(0)
    finally:
        os._exit(1)


def _outcome_of(work: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        return work(), None
    except MemoryError:
        raise
    except (UserError, OSError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(traceback.format_exc())


def _limit_this_process(seconds: float) -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # It then ends the process, even within a C function.
    signal.setitimer(signal.ITIMER_PROF, seconds := seconds * _slowness())
    _lower(resource.RLIMIT_CPU, math.ceil(seconds))  # Coarser, but a program that it starts inherits this one.
    if sys.platform == "linux":  # A Mac enforces no limit on memory.
        inherited = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        _lower(resource.RLIMIT_DATA, inherited + MEMORY_BYTES)


def _lower(kind: int, limit: int) -> None:
    with suppress(ValueError):  # It is lower already.
        resource.setrlimit(kind, (limit, limit))


def _slowness() -> float:
    """A Raspberry Pi must be able to read what a desktop can."""
    started = time.thread_time()
    sum(number * number % 7 for number in range(10_000))
    return max(1, (time.thread_time() - started) / _YARDSTICK_SECONDS)


class _Launcher:
    """A process with one thread, which forks for a process that has many. It ends when that one does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Out of reach of Ctrl-C.
            )
        return self._process

    def ask(self, request: bytes) -> bytes:
        process = self.start()
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return cast(bytes, pickle.load(process.stdout))
        except BaseException:  # Or its answer would be taken for that to the next request.
            process.kill()
            process.wait()
            raise


_launchers = queue.LifoQueue[_Launcher]()
for _ in range(MAX_CHILDREN):
    _launchers.put(_Launcher())


def _ask_a_launcher(work: Callable[[], object], seconds: float) -> bytes:
    launcher = _launchers.get()
    try:
        return launcher.ask(pickle.dumps((work, seconds)))
    finally:
        _launchers.put(launcher)


def warm_up(work: Callable[[], object]) -> None:
    """For a service as it starts: the first real request then finds a launcher that has imported what `work` needs."""
    threading.Thread(target=_ask_a_launcher, args=(work, CPU_SECONDS), daemon=True).start()


def serve() -> None:
    """A launcher's life."""
    with suppress(EOFError, BrokenPipeError):
        while True:
            work, seconds = pickle.loads(pickle.load(sys.stdin.buffer))
            pickle.dump(_run_in_child(work, seconds), sys.stdout.buffer)
            sys.stdout.buffer.flush()
