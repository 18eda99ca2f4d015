"""What `montfleet compare` costs on the bundled suite: after a harmless edit, after a real one, and with a cold cache.

CPU time counts every process that the command starts. It needs Linux.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.rig.cpu_time import Cost, adopt_orphans, cpu_seconds_of_descendants, reap_orphans
from benchmarks.rig.repository import Repo
from benchmarks.rig.suites import tenfold
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.locating import BUNDLED_SUITE

ROWS = "comment", "macro", "edit", "cold"
HEADER = "kernels/common/reduce.h"
REDUCE_ONCE = "INLINE void reduce_once(limb_t z[LIMBS], const limb_t t[LIMBS], limb_t top) {"
# What is first written on standard error at each point.
MILESTONES = {"first timed verdict": r": \d+ (slower|faster|same|inconclusive)", "all gated": r"\((\d+) of \1 builds"}

_LOGGING_EVERY_STEP = (
    "from montfleet_cli import main, terminal; terminal.FIRST_LOG_SECONDS = terminal.LOG_EVERY_SECONDS = 0; main.main()"
)


def run(repo: Repo, cache: Path | None, arguments: Sequence[str], milestones: Mapping[str, str]) -> dict[str, Cost]:
    """The cost up to each milestone, and up to the end."""
    environment = os.environ | ({"XDG_CACHE_HOME": str(cache)} if cache else {})
    costs, cpu_before, started = dict[str, Cost](), cpu_seconds_of_descendants(), time.monotonic()

    def so_far() -> Cost:
        return Cost(cpu_seconds_of_descendants() - cpu_before, time.monotonic() - started)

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


def make_repo(folder: Path, suite: Bundle) -> Repo:
    repo = Repo(folder)
    suite.write_to(folder / "kernels")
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
    parser.add_argument("--tenfold", action="store_true", help="With nine copies of each kernel.")
    options, filters = parser.parse_known_args()
    adopt_orphans()
    print("| | CPU seconds | Wall seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        suite = Bundle.from_folder(BUNDLED_SUITE)
        repo = make_repo(Path(name, "project"), tenfold(suite) if options.tenfold else suite)
        for title, cost in measure(repo, Path(name), options.row or ROWS, filters):
            print(f"| {title} | {cost.cpu_seconds:.1f} | {cost.wall_seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
