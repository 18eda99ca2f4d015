"""Times a study's cases on one device, through the engine that `montfleet bench` uses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from montfleet_agent.engine.bench import bench
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.judging.checks import Status
from montfleet_core.operations import Op
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Case, Inputs, Workload
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target

REPOSITORY = Path(__file__).parents[2]
FIELD = "bn254-fr"

Results = Mapping[Case, BenchRow]


class KernelAtFault(Exception):
    """A kernel is wrong or does not build, so the study has no result."""


@dataclass(frozen=True)
class Form:
    """A kernel, and the table of its manifest. Its first reduction, the branch-free one, adds no suffix."""

    kernel: str
    table: str = "default"

    def case(
        self,
        reduction: str = "branch-free",
        workload: Workload = Workload.CHAIN,
        inputs: Inputs = Inputs.UNIFORM,
        field: str = FIELD,
    ) -> Case:
        variant = self.table if reduction == "branch-free" else f"{self.table}/{reduction}".removeprefix("default/")
        return Case(kernel=self.kernel, variant=variant, field=field, op=Op.MUL, workload=workload, inputs=inputs)

    def __str__(self) -> str:
        return f"{self.kernel} {self.table}".removesuffix(" default")


def load_suite(appended: Mapping[str, str] | None = None) -> Suite:
    """Our suite, with text appended to some of its files for the length of one study."""
    files = dict(Bundle.from_folder(REPOSITORY / DEFAULT_SUITE_FOLDER).files)
    for path, text in (appended or {}).items():
        files[path] = files.get(path, b"") + f"\n{text}".encode()
    return Suite.from_bundle(Bundle(files), DEFAULT_SUITE_FOLDER)


def widest_limb(workbench: Workbench) -> int:
    return 32 if workbench.device.info.target is Target.ARMV7 else 64


def measure(workbench: Workbench, suite: Suite, cases: Iterable[Case]) -> Results:
    """The cases of each field run interleaved. One that the device cannot time has a row with no time."""
    rows = [row for rows in bench(workbench, suite, Selection(cases=list(cases))) for row in rows]
    for row in rows:
        if row.status in (Status.WRONG, Status.FAILED):
            raise KernelAtFault(f"{row.case}: {row.reason}")
    return {row.case: row for row in rows}


def ratio(time: float | None, yardstick: float | None) -> float | None:
    return time / yardstick if time and yardstick else None


def saving(time: float | None, yardstick: float | None) -> float | None:
    """The share of the yardstick's time that is saved. It is negative for a slower kernel."""
    share = ratio(time, yardstick)
    return None if share is None else 1 - share
