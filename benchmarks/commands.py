"""Times the commands that a user waits for, on the bundled suite and on one with ten times its kernels.

A cold run is the first, with an empty cache or data folder. A warm figure is the median of the runs after it.
CPU time includes all that a command starts, and leaves out a server that it talks to. It needs Linux.
"""

import os
import shutil
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.rig.cpu_time import Cost, adopt_orphans, cpu_seconds_of_descendants, reap_orphans
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import descendants, montfleet, up
from benchmarks.rig.suites import tenfold
from montfleet_cli.commands import COMMANDS
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.locating import BUNDLED_SUITE

WARM_RUNS = 3
ONE_BUILD = "--kernel", "no-carry", "--variant", "w64", "--field", "bn254-fr"
COLUMNS = "Cold", "Warm", "Tenfold, cold", "Tenfold, warm"
_ENDING_SECONDS = 0.03  # For orphans to end.


Row = tuple[str, Cost | None, Cost]  # What was run, cold if that differs, and warm.


def _cpu_so_far() -> float:
    reap_orphans()  # Only then is their time known to the microsecond.
    return cpu_seconds_of_descendants()


def _cost(folder: Path, *arguments: str, statuses: Sequence[int] = (0,)) -> Cost:
    cpu, started = _cpu_so_far(), time.monotonic()
    ran = montfleet(*arguments, cwd=folder)
    wall = time.monotonic() - started
    time.sleep(_ENDING_SECONDS)
    if ran.returncode not in statuses:
        sys.exit(f"montfleet {' '.join(arguments)} failed:\n{ran.stdout}{ran.stderr}")
    return Cost(_cpu_so_far() - cpu, wall)


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(median(each.cpu_seconds for each in costs), median(each.wall_seconds for each in costs))


def _warm(folder: Path, *arguments: str, statuses: Sequence[int] = (0,), runs: int = WARM_RUNS) -> Cost:
    return _median([_cost(folder, *arguments, statuses=statuses) for _ in range(runs)])


def _empty_the_cache() -> None:
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "montfleet"), ignore_errors=True)


def _without_a_suite(folder: Path) -> Iterator[Row]:
    helps = [_cost(folder, name, "--help") for name in COMMANDS]
    yield "`--help`", None, _warm(folder, "--help", runs=5)
    yield "A command's `--help`: the median", None, _median(helps)
    yield "A command's `--help`: the slowest", None, max(helps)
    yield "`init`", None, _median([_cost(Repo(folder / f"new-{run}").path, "init") for run in range(WARM_RUNS)])
    yield "`libraries`", None, _warm(folder, "libraries")
    _empty_the_cache()
    yield "`doctor`", _cost(folder, "doctor"), _warm(folder, "doctor", runs=1)


def _on_this_machine(folder: Path) -> Iterator[Row]:
    yield "`check` of a misspelt kernel", None, _warm(folder, "check", "--kernel", "nocarry", statuses=[2])
    for command in "check", "bench", "recommend":
        _empty_the_cache()
        yield f"`{command}` of one build", _cost(folder, command, *ONE_BUILD), _warm(folder, command, *ONE_BUILD)
    _empty_the_cache()
    yield "`diff` of the whole suite, with one kernel edited", _cost(folder, "diff"), _warm(folder, "diff")
    yield "`new-kernel`", None, _median([_cost(folder, "new-kernel", f"new-{run}") for run in range(WARM_RUNS)])


@contextmanager
def _idle_service(folder: Path) -> Iterator[Cost]:
    """Yields what `up` took to print its link. Its agent is then held still, or it would build the whole suite."""
    cpu, started = _cpu_so_far(), time.monotonic()
    with up(folder.with_name(f"{folder.name}-data"), cwd=folder) as server:
        pid = server.process.pid
        cost = Cost(_cpu_so_far() - cpu, time.monotonic() - started)
        agent = next(each for each in descendants(pid) if "--child" in Path(f"/proc/{each}/cmdline").read_text())
        os.kill(agent, signal.SIGSTOP)
        try:
            yield cost
        finally:
            os.kill(agent, signal.SIGCONT)


def _with_a_server(folder: Path) -> Iterator[Row]:
    _empty_the_cache()
    with _idle_service(folder) as cold:
        pass
    with _idle_service(folder) as warm:
        yield "`up`, until its link", cold, warm
        submit = "submit", "--worktree", "--kernel", "subject"
        yield "`submit --worktree`", _cost(folder, *submit), _warm(folder, *submit)
        yield "`submissions`", None, _warm(folder, "submissions")
        yield "`devices`", None, _warm(folder, "devices")


def _edited_repository(folder: Path, suite: Bundle) -> Path:
    """Its main has the suite, and its working tree a change to one kernel's machine code."""
    repo = Repo(folder)
    suite.write_to(repo.path / "kernels")
    repo.put_fixture("subject", "sound")
    repo.commit()
    repo.put_fixture("subject", "slower-by-5-percent")
    return repo.path


def _cell(cost: Cost | None) -> str:
    return f"{cost.cpu_seconds:.2f} / {cost.wall_seconds:.2f}" if cost else ""


def main() -> None:
    adopt_orphans()
    bundled = Bundle.from_folder(BUNDLED_SUITE)
    cells = defaultdict[str, list[Cost | None]](list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {f"XDG_{kind}_HOME": f"{folder}/{kind.lower()}" for kind in ("CACHE", "DATA", "STATE")}
        for variable in "MONTFLEET_URL", "MONTFLEET_TOKEN", "MONTFLEET_TOKEN_FILE", "PYTHONDONTWRITEBYTECODE":
            os.environ.pop(variable, None)
        rows = list(_without_a_suite(folder))
        for place, suite in ("bundled", bundled), ("tenfold", tenfold(bundled)):
            repository = _edited_repository(folder / place, suite)
            rows += [*_on_this_machine(repository), *_with_a_server(repository)]
    for label, *costs in rows:
        cells[label] += costs
    print(f"| Seconds: CPU / wall | {' | '.join(COLUMNS)} |\n|---|{'---|' * len(COLUMNS)}")
    for label, costs in cells.items():
        padded = costs + [None] * (len(COLUMNS) - len(costs))
        print(f"| {label} | {' | '.join(map(_cell, padded))} |")


if __name__ == "__main__":
    main()
