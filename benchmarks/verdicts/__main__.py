"""Counts paired verdicts on builds whose true difference is known. Exits with 1 if one is wrong."""

import argparse
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

from benchmarks.verdicts.load import busy_cores
from benchmarks.verdicts.subjects import Kernel
from benchmarks.verdicts.table import HEAD, PAGE, has_erred, render_row, with_row
from benchmarks.verdicts.trials import Result, Setup, Trial, Truth, open_workbench, plan_trials, run_trials
from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD

USUAL_COUNTS = {Truth.EQUAL: 100, Truth.SLOWER: 100, Truth.RARE: 20}


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def percent(text: str) -> float:
    if not 0 < float(text) < 100:
        raise ValueError(text)
    return float(text) / 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("--device", default="host")
    parser.add_argument("--kernel", type=Kernel, choices=list(Kernel), default=Kernel.SCALAR)
    parser.add_argument("--load", choices=("idle", "busy"), default="idle", help="busy: a spinning process a core")
    parser.add_argument(
        "--threshold", type=percent, default=DEFAULT_THRESHOLD, metavar="PERCENT", help="the slow-down is twice this"
    )
    for truth, usual in USUAL_COUNTS.items():
        parser.add_argument(f"--{truth}", type=count, default=usual, metavar="N", help=f"comparisons ({usual})")
    parser.add_argument("--hyperfine", type=count, default=0, metavar="N", help="equal and slower pairs to give it too")
    parser.add_argument("--workers", type=count, default=1, metavar="N", help="comparisons at once")
    parser.add_argument("--write", action="store_true", help=f"put this run's row in docs/{PAGE.name}")
    return parser.parse_args()


def run_all(setup: Setup, trials: list[Trial], workers: int) -> list[Result]:
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        shares = pool.map(partial(run_trials, setup), [trials[first::workers] for first in range(workers)])
        return [result for share in shares for result in share]


def main() -> int:
    options = parse_options()
    setup = Setup(options.device, options.kernel, options.threshold, 2 * options.threshold)
    counts = {truth: getattr(options, truth) for truth in Truth}
    if not (any(counts.values()) and options.workers):
        raise UserError("there is nothing to count")
    if options.hyperfine and not (shutil.which("hyperfine") and setup.device == "host"):
        raise UserError("--hyperfine needs that program on the PATH, and --device host")

    with open_workbench(setup.device) as workbench:
        print(", ".join(workbench.device.info.environment.values()), file=sys.stderr)
        trials = plan_trials(workbench, setup, counts, options.hyperfine)
    with busy_cores() if options.load == "busy" else nullcontext():
        results = run_all(setup, trials, options.workers)

    ours, theirs = ([each for each in results if each.is_hyperfines is flag] for flag in (False, True))
    kernel = [] if setup.kernel is Kernel.SCALAR else [setup.kernel]
    rows = [render_row(", ".join([setup.device, *kernel, options.load]), setup.threshold, ours)]
    if theirs:
        rows.append(render_row(", ".join(["hyperfine", *kernel, options.load]), setup.threshold, theirs))
    print(HEAD + "".join(rows), end="")
    for row in rows if options.write else ():
        PAGE.write_text(with_row(PAGE.read_text(), row))
    return has_erred(ours)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
