"""What a recommendation is chosen from, wherever it was measured."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from montfleet_agent.recommend.choice import Form
from montfleet_core.judging.checks import Status
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Task
from montfleet_core.suite.kernels import Recipe


@dataclass(frozen=True)
class Candidates:
    task: Task
    recipes: Mapping[Form, Recipe]
    rows: Sequence[BenchRow]
    # Those of this machine's devices that an export must pass on. Finding them can be slow, and only an export does.
    find_gate_devices: Callable[[], list[str]]
    passed_over: Mapping[Form, str] = field(default_factory=dict)  # With the reason.
    commits: Sequence[str] = ()  # Those that the fleet ranked, the latest first.

    @property
    def any_at_fault(self) -> bool:
        return any(row.status in (Status.WRONG, Status.FAILED) for row in self.rows)
