"""Counts how often Go builds of equal instructions are called different. Exits with 1 if any is."""

import argparse
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice, product
from pathlib import Path

from benchmarks.verdicts.subjects import gated_build
from benchmarks.verdicts.table import DIFFERENT
from benchmarks.verdicts.trials import judge_together, open_workbench
from examples.example import Example
from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.kernels import Suite

EXAMPLE = "gnark-crypto"
STORES = 1, 6, 11  # In a function that is linked and never called. It comes first, and so moves the rest.


def build_of(workbench: Workbench, repository: Path, stores: int) -> Build:
    body = "".join(f"z[{2 * index}] = {index}; " for index in range(stores))
    unused = f"package kernel\nfunc MontAside(z *[64]uint64) {{ {body}}}\n" if stores else "package kernel\n"
    (repository / "kernels" / EXAMPLE / "unused.go").write_text(unused)
    return gated_build(workbench, Suite.from_folder(repository / "kernels"), EXAMPLE)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.verdicts.go_pairs", description=__doc__)
    parser.add_argument("--equal", type=int, default=3000, metavar="N", help="comparisons")
    count = parser.parse_args().equal
    verdicts = Counter[Verdict]()
    with tempfile.TemporaryDirectory() as scratch, open_workbench("host") as workbench:
        repository = Example.named(EXAMPLE).repository(Path(scratch)).path
        base, *heads = (build_of(workbench, repository, stores) for stores in (0, *STORES))
        if base.hash in {head.hash for head in heads}:
            raise UserError("a head hashes like the base, so it would never be timed")
        tasks = [Task(op=Op.MUL, workload=workload) for workload in Workload]
        for head, task in islice(cycle(product(heads, tasks)), count):
            [judgement] = judge_together(workbench, [Pair(workbench.stopwatch, Runner(base, task), Runner(head, task))])
            verdicts[judgement.verdict] += 1
            if judgement.verdict in DIFFERENT:
                print(f"head {heads.index(head)}, {task.workload}: {judgement.change:+.2%}".ljust(60))
            print(", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()), end="\r", flush=True)
    errors = sum(verdicts[verdict] for verdict in DIFFERENT)
    print(f"\n{errors} of {count} were called different")
    sys.exit(errors > 0)


if __name__ == "__main__":
    main()
