"""Candidates that are measured now, on this machine's devices."""

from collections.abc import Sequence

from montfleet_agent.devices.device import Progress
from montfleet_agent.devices.registry import canonical_name
from montfleet_agent.engine.bench import bench
from montfleet_agent.engine.local import open_workbenches
from montfleet_agent.recommend.candidates import Candidates
from montfleet_agent.recommend.choice import ONLY_WIDE_ARITHMETIC, Form, Pool
from montfleet_core.errors import UserError
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Case
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target


def measure_candidates(
    suite: Suite, selection: Selection, pool: Pool, devices: Sequence[str], progress: Progress
) -> Candidates:
    """The selection has one field and one task."""
    [task] = selection.tasks()
    recipes = pool.candidates(suite, selection)
    for_wasm = {form: recipe for form, recipe in recipes.items() if not pool.withholds_from_wasm(recipe, selection)}
    names = list(dict.fromkeys(map(canonical_name, devices)))

    rows: list[BenchRow] = []
    for workbench in open_workbenches(names, progress):
        entered = for_wasm if workbench.device.info.target is Target.WASM32 else recipes
        if not entered:
            raise UserError(ONLY_WIDE_ARITHMETIC)
        only_these = selection.model_copy(update={"cases": [Case.of(recipe.key, task) for recipe in entered.values()]})
        for field_rows in bench(workbench, suite, only_these):
            rows += (row for row in field_rows if Form.of(row) in entered)
    return Candidates(task, recipes, rows, find_gate_devices=lambda: names)
