"""What a recommendation is chosen from, and the way to measure it on this machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from montfleet_agent.devices.registry import canonical_name
from montfleet_agent.engine.bench import bench
from montfleet_agent.recommend.choice import Form, Pool
from montfleet_cli.local import workbenches
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Case
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.selection import Selection


@dataclass(frozen=True)
class Ballot:
    candidates: Mapping[Form, Recipe]
    rows: Sequence[BenchRow]
    gate_devices: Callable[[], list[str]]  # Finds those of this machine's that an export must pass on.
    passed_over: Mapping[Form, str] = field(default_factory=dict)  # With the reason.
    commits: Sequence[str] = ()  # Those that the fleet ranked, the latest first.


def measure(suite: Suite, selection: Selection, pool: Pool, devices: list[str]) -> Ballot:
    candidates, [task] = pool.candidates(suite, selection), selection.tasks()
    exactly = selection.model_copy(update={"cases": [Case.of(each.key, task) for each in candidates.values()]})
    names = list(dict.fromkeys(map(canonical_name, devices)))
    rows = [row for workbench in workbenches(names) for rows in bench(workbench, suite, exactly) for row in rows]
    return Ballot(candidates, [row for row in rows if Form.of(row) in candidates], lambda: names)
