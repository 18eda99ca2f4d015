"""What `montfleet compare` costs on the bundled suite: after a harmless edit, after a real one, and with a cold cache.

CPU time counts every process. `time` misses those in the sandbox, the compilers among them. Needs Linux.
"""

import argparse
import ctypes
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import descendants
from montfleet_core.suite.kernels import MANIFEST_FILE
from montfleet_core.suite.locating import BUNDLED_SUITE

ROWS = "comment", "macro", "edit", "cold"
HEADER = "kernels/common/reduce.h"
REDUCE_ONCE = "INLINE void reduce_once(limb_t z[LIMBS], const limb_t t[LIMBS], limb_t top) {"
# What is first written on standard error at each point.
MILESTONES = {"first timed verdict": r": \d+ (slower|faster|same|inconclusive)", "all gated": r"\((\d+) of \1 builds"}

_LOGGING_EVERY_STEP = (
    "from montfleet_cli import main, terminal; terminal.FIRST_LOG_SECONDS = terminal.LOG_EVERY_SECONDS = 0; main.main()"
)
_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


def cpu_seconds() -> float:
    """Of all descendants, living or not."""
    ticks = 0
    for pid in descendants(os.getpid()):
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime + ticks / os.sysconf("SC_CLK_TCK")


def reap_orphans(but: int) -> None:
    while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid != but:
        os.waitpid(ended.si_pid, 0)


def run(repo: Repo, cache: Path | None, arguments: Sequence[str], milestones: Mapping[str, str]) -> dict[str, Cost]:
    """The cost up to each milestone, and up to the end."""
    environment = os.environ | ({"XDG_CACHE_HOME": str(cache)} if cache else {})
    costs, cpu_before, started = dict[str, Cost](), cpu_seconds(), time.monotonic()

    def so_far() -> Cost:
        return Cost(cpu_seconds() - cpu_before, time.monotonic() - started)

    command, line = [sys.executable, "-c", _LOGGING_EVERY_STEP, *arguments], ""
    with subprocess.Popen(
        command, cwd=repo.path, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr or ():
            reap_orphans(but=process.pid)
            reached = (name for name, pattern in milestones.items() if name not in costs and re.search(pattern, line))
            costs |= {name: so_far() for name in reached}
    if line.startswith("error"):
        raise SystemExit(line)
    return costs | {"": so_far()}


def make_repo(folder: Path, copies: int) -> Repo:
    repo = Repo(folder)
    shutil.copytree(BUNDLED_SUITE, folder / "kernels")
    for manifest in list(folder.glob(f"kernels/*/{MANIFEST_FILE}")):
        for number in range(1, copies):
            shutil.copytree(manifest.parent, f"{manifest.parent}-{number}")
    repo.commit()
    return repo


def measure(repo: Repo, folder: Path, rows: Sequence[str], filters: Sequence[str]) -> Iterator[tuple[str, Cost]]:
    original, stamp = (repo.path / HEADER).read_text(), time.time_ns() % 2**31  # No cache has seen these edits.
    assert REDUCE_ONCE in original
    cache = folder / "cache" if "cold" in rows else None
    if "cold" in rows:
        yield "`check`, cold", run(repo, folder / "for-check", ["check", *filters], {})[""]
        yield "`compare` with nothing changed, cold", run(repo, cache, ["compare", *filters], {})[""]
    if rows != ["cold"]:
        run(repo, cache, ["check", *filters], {})
        yield "`check`, warm", run(repo, cache, ["check", *filters], {})[""]
        yield "`compare` with nothing changed, warm", run(repo, cache, ["compare", *filters], {})[""]
    # One more instruction, which does nothing.
    instruction = f'{REDUCE_ONCE} __asm__ volatile("" : : "r"({stamp}));'
    for row, title, text in (
        ("comment", "after a new comment in `reduce.h`", f"// {stamp}\n{original}"),
        ("macro", "after a new macro there, which nothing uses", f"#define UNUSED {stamp}\n{original}"),
        ("edit", "after a real edit there", original.replace(REDUCE_ONCE, instruction)),
    ):
        if row in rows:
            repo.write(HEADER, text)
            for name, cost in run(repo, cache, ["compare", *filters], MILESTONES if row == "edit" else {}).items():
                yield f"`compare` {title}" + f": {name or 'all proved'}" * (row == "edit"), cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --field, go to montfleet.")
    parser.add_argument(
        "--row", action="append", choices=ROWS, help="By default all. Without `cold`, your cache serves."
    )
    parser.add_argument("--copies", type=int, default=1, help="Of each kernel, for a larger suite.")
    options, filters = parser.parse_known_args()
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Each sandbox leaves an orphan, which has its times.
    print("| | CPU seconds | Wall seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        repo = make_repo(Path(name, "project"), options.copies)
        for title, cost in measure(repo, Path(name), options.row or ROWS, filters):
            print(f"| {title} | {cost.cpu_seconds:.1f} | {cost.wall_seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
