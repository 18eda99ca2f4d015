"""Hands work to processes that run worker.py. Each thread gets its own, so builds are analysed on every core."""

import json
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

from montfleet_agent.trouble import MachineTrouble

# -P: nothing is imported from the folder that the user is in.
_COMMAND = [sys.executable, "-P", "-m", "montfleet_agent.analysis.worker"]

# They end by themselves when they stay idle, or this process ends. The latest still knows the build that it read.
_idle = LifoQueue[subprocess.Popen[bytes]]()


class WorkerEnded(Exception):
    pass


def ask(request: str, *arguments: object) -> Any:
    """Raises WorkerEnded or MachineTrouble."""
    message = pickle.dumps((request, arguments))
    with suppress(Empty, WorkerEnded):
        return _ask(_idle.get_nowait(), message, is_fresh=False)
    fresh = subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    return _ask(fresh, message, is_fresh=True)


def _ask(worker: subprocess.Popen[bytes], message: bytes, *, is_fresh: bool) -> Any:
    assert worker.stdin
    assert worker.stdout
    with suppress(BrokenPipeError):
        worker.stdin.write(message)
        worker.stdin.flush()
    if answer := worker.stdout.readline():
        _idle.put(worker)
        return json.loads(answer)
    worker.communicate()
    if is_fresh and worker.returncode == -signal.SIGKILL:
        raise MachineTrouble("the analysis was killed, perhaps for lack of memory")
    raise WorkerEnded(f"exit status {worker.returncode}")
