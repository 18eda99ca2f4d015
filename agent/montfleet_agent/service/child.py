"""An agent as the child of another process, so that its arithmetic never holds up that one's requests.

Its standard input is a pipe from the parent. That closes however the parent ends, and the child then stops.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_STOP_SECONDS = 15


@contextmanager
def child_agent(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """In the parent. The command must call `end_with_parent`."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, cwd="/")
    try:
        yield process
    finally:
        try:
            process.communicate(timeout=_STOP_SECONDS)  # It closes the pipe, and waits.
        except subprocess.TimeoutExpired:
            process.kill()


def end_with_parent() -> None:
    """In the child."""

    def wait_and_stop() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, daemon=True).start()
