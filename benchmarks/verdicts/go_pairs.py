"""Counts how often Go builds of equal instructions are called different. Exits with 1 if over 1 in 1,000 are."""

import argparse
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice, product
from pathlib import Path

from benchmarks.verdicts.trials import compare_runners, open_workbench
from examples.example import Example
from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.kernels import Suite

EXAMPLE = "gnark-crypto"
STORES = 1, 6, 11  # In a function that is linked and never called. It comes first, and so moves the rest.

_DIFFERENT = Verdict.SLOWER, Verdict.FASTER


def build_of(workbench: Workbench, repository: Path, stores: int) -> Build:
    body = "".join(f"z[{2 * index}] = {index}; " for index in range(stores))
    unused = f"package kernel\nfunc MontAside(z *[64]uint64) {{ {body}}}\n" if stores else "package kernel\n"
    (repository / "kernels" / EXAMPLE / "unused.go").write_text(unused)
    recipe = Suite.from_folder(repository / "kernels").recipes[EXAMPLE, "default", "bn254-fr"]
    with workbench.analysis_put_off():
        workbench.check([recipe], lambda _: True)
    if (build := workbench[recipe].build) is None:
        raise UserError(workbench[recipe].check.reason)
    return build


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
            judgement = compare_runners(workbench, Runner(base, task), Runner(head, task), DEFAULT_THRESHOLD)
            verdicts[judgement.verdict] += 1
            if judgement.verdict in _DIFFERENT:
                print(f"head {heads.index(head)}, {task.workload}: {judgement.change:+.2%}".ljust(60))
            print(", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()), end="\r", flush=True)
    errors = sum(verdicts[verdict] for verdict in _DIFFERENT)
    print(f"\n{errors} of {count} were called different")
    sys.exit(errors * 1000 > count)


if __name__ == "__main__":
    main()
