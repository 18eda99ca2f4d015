"""Usage: python -m benchmarks.schedules KERNEL VARIANT FIELD FOLDER [--suite DIR] [--rounds N]"""

import argparse
import sys
from pathlib import Path

from benchmarks.schedules.search import products_of, proved_build, recipe_of, search
from benchmarks.studies.lab import REPOSITORY
from montfleet_agent.engine.local import open_workbenches
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.runners import Runner
from montfleet_cli.terminal import progress
from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import Verdict, judge_pairing
from montfleet_core.suite.cases import Task
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, Suite
from montfleet_core.targets import Target

LEAST_WIN = 0.03


def run(workbench: Workbench, arguments: argparse.Namespace) -> None:
    if workbench.device.info.target is not Target.X86_64:
        raise UserError("the search is for x86-64")
    if arguments.folder.exists():
        raise UserError(f"{arguments.folder} exists already")
    key = arguments.kernel, arguments.variant, arguments.field
    if not (recipe := Suite.from_folder(arguments.suite).recipes.get(key)):
        raise UserError(f"{arguments.suite} has no {' '.join(key)}")
    base = proved_build(workbench, recipe)
    files = search(workbench, base, arguments.rounds)
    head = proved_build(workbench, recipe_of(files, recipe))
    arguments.folder.mkdir(parents=True)
    for name, content in files.items():
        (arguments.folder / name).write_bytes(content)

    verdicts = set()
    for op in products_of(head):
        sides = Runner(base, Task(op=op)), Runner(head, Task(op=op))
        found = judge_pairing(Pair(workbench.stopwatch, *sides, LEAST_WIN).measure(), LEAST_WIN)
        print(f"{op} chain: {found.change:+.1%}, {found.reason}")
        verdicts.add(found.verdict)
    if Verdict.FASTER not in verdicts or Verdict.SLOWER in verdicts:
        raise UserError(f"{arguments.folder} is proved, but does not win by {LEAST_WIN:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Searches for a faster order of a proved build's instructions.")
    for name in "kernel", "variant", "field":
        parser.add_argument(name)
    parser.add_argument("folder", type=Path, help="a new folder for the kernel")
    parser.add_argument("--suite", type=Path, default=REPOSITORY / DEFAULT_SUITE_FOLDER)
    parser.add_argument("--rounds", type=int, default=1000, help="for the product, and again for the square")
    arguments = parser.parse_args()
    try:
        with progress() as report:
            for workbench in open_workbenches(["host"], report):
                run(workbench, arguments)
    except UserError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
