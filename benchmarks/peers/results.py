"""The results of `make peers`: what `--json` prints, and what is kept for each CPU."""

import re
from pathlib import Path

from montfleet_core.model import Model
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload

FOLDER = Path(__file__).with_name("measured")


class Row(Model):
    device: str
    field: str
    op: Op
    workload: Workload
    results: str  # The kind that both sides give: see comparison.py.
    ratio: float  # Our time over the library's.
    ratio_low: float | None = None
    ratio_high: float | None = None
    ours: str | None = None
    library: str | None = None
    our_ns: float | None = None
    library_ns: float | None = None
    limit_ns: float | None = None

    @property
    def task(self) -> Task:
        return Task(op=self.op, workload=self.workload)


class Results(Model):
    cpu: str
    setting: str  # The code, compiler and browser that were timed.
    results: list[Row]

    def keep(self) -> None:
        """In place of this CPU's earlier results."""
        name = "-".join(re.findall("[a-z0-9]+", self.cpu.lower()))
        rows = ",\n".join(row.model_dump_json(exclude_none=True) for row in self.results)
        heading = self.model_dump_json(exclude={"results"}).removesuffix("}")
        (FOLDER / f"{name}.json").write_text(f'{heading},"results":[\n{rows}\n]}}\n')  # A row to a line, for diffs.


def kept_results() -> list[Results]:
    return [Results.model_validate_json(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))]
