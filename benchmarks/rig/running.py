"""Runs the `montfleet` command as a user would."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from montfleet_cli.remote.client import Api, Json

PATIENCE_SECONDS = 1200  # Only so that a fault cannot hang a run.
COMMAND = [sys.executable, "-m", "montfleet_cli"]

T = TypeVar("T")


def montfleet(*arguments: object, cwd: Path | None = None, **variables: str) -> subprocess.CompletedProcess[str]:
    command, environment = [*COMMAND, *map(str, arguments)], os.environ | variables
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def eventually(condition: Callable[[], T | None], pause: float = 0.2) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(pause)
    return value


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):  # Any of them may end meanwhile.
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (task / "children").read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


class Up(Api):
    """A running `montfleet up`, and its API."""

    def __init__(self, process: subprocess.Popen[bytes], data: Path, log: Path) -> None:
        self.process, self.log = process, log
        url = eventually(lambda: self._printed(r"(?s)running at (\S+).*Ctrl-C"))
        self.sign_in_link = self._printed(r"Sign in: +(\S+)")
        super().__init__(url, (data / "admin-token").read_text())

    def _printed(self, pattern: str) -> str | None:
        if self.process.poll() is not None:
            raise ChildProcessError(self.log.read_text())
        found = re.search(pattern, self.log.read_text())
        return found[1] if found else None

    def judge(self, ref: str, **options: Any) -> Json:
        return self.wait_for(self.post("/submissions", ref=ref, **options)["id"])

    def wait_for(self, number: int) -> Json:
        def is_over() -> bool:
            return any(each["id"] == number and each["finished_at"] for each in self.get("/submissions")["items"])

        eventually(is_over)
        return self.get(f"/submissions/{number}")


@contextmanager
def up(data: Path, *arguments: str, cwd: Path | None = None) -> Iterator[Up]:
    log = data.with_suffix(".log")
    with log.open("w") as output:
        command = [*COMMAND, "up", f"--data={data}", "--port=0", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=cwd)
    try:
        yield Up(process, data, log)
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE_SECONDS)
