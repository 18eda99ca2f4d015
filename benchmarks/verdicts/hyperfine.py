"""The same pair under hyperfine: each build as a program of its own, one after the other."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from scipy.stats import mannwhitneyu  # type: ignore[import-untyped]

from montfleet_agent.build.builder import Builder
from montfleet_agent.harness.protocol import Launch, Placement, Plan, Slice
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import even
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.targets import Target

RUNS = 10  # Its own least number.
SIGNIFICANCE = 0.05


def compare(base: Runner, head: Runner, target: Target, call_ns: float, seconds: float) -> tuple[Verdict, float, float]:
    """A verdict, the change, and the seconds that the runs took, which are sized to take `seconds`.

    hyperfine gives no verdict, so its times are put to a U test and the threshold. That cannot show `same`.
    """
    with tempfile.TemporaryDirectory(prefix="montfleet-hyperfine-") as name:
        folder = Path(name)
        (folder / "executor").write_bytes(Builder.for_this_machine().executor(target))
        (folder / "executor").chmod(0o500)
        # On a busy machine a call takes longer than its own time, so a first run sizes the rest.
        run_seconds = seconds / (2 * RUNS)
        calls = even(run_seconds * 1e9 / call_ns)
        [[first]] = _time(folder, [base], calls, runs=1)
        old, new = _time(folder, [base, head], even(calls * run_seconds / max(first, run_seconds)), RUNS)

    change, verdict = fmean(new) / fmean(old) - 1, Verdict.INCONCLUSIVE
    if abs(change) > DEFAULT_THRESHOLD and mannwhitneyu(old, new).pvalue < SIGNIFICANCE:
        verdict = Verdict.SLOWER if change > 0 else Verdict.FASTER
    return verdict, change, sum(old) + sum(new)


def _time(folder: Path, runners: Sequence[Runner], calls: int, runs: int) -> list[list[float]]:
    """The seconds of each run, for each runner."""
    launch = Launch([Placement(0)], [Slice(0, calls)])
    for number, runner in enumerate(runners):
        plan = Plan([runner.build.image], [(0, runner.block(1))], [launch], seconds=0)
        (folder / f"plan{number}").write_bytes(plan.encode())
    programs = (f"./executor < plan{number}" for number in range(len(runners)))
    command = ["hyperfine", f"--runs={runs}", "--export-json=times", *programs]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return [result["times"] for result in json.loads((folder / "times").read_text())["results"]]
