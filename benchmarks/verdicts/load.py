"""Keeps every core busy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# It stops by itself once its parent has gone, however that ended.
_SPIN = """
import os
os.sched_setaffinity(0, [{core}])
while os.getppid() == {parent}:
    sum(range(1_000_000))
"""


def cores() -> set[int]:
    return os.sched_getaffinity(0)


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for core in cores():
            # A session of its own, like the executor's, or the scheduler may give all of them one share together.
            command = [sys.executable, "-c", _SPIN.format(core=core, parent=os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(command, start_new_session=True)).kill)
        yield
