"""Enters the installed libraries in a run of rankings. They are ranked, but never judged: no branch can change them."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.cases import Task
from montfleet_core.suite.kernels import Recipe

_log = logging.getLogger(__name__)


def library_entries(workbench: Workbench, entries: Mapping[Recipe, Sequence[Task]]) -> dict[Recipe, list[Task]]:
    """Like for like: a library takes on the tasks of the sound kernels of its field and kind, lazy or reduced."""
    contested: dict[tuple[str, int, bool], dict[Task, None]] = defaultdict(dict)
    for recipe, tasks in entries.items():
        contested[_kind(recipe)] |= dict.fromkeys(task for task in tasks if workbench[recipe].at(task).build)
    entered = {
        recipe: tasks
        for recipe in workbench.libraries
        if (tasks := [task for task in contested[_kind(recipe)] if task.op in recipe.timed_ops])
    }
    workbench.check(entered, will_time=lambda _: True)
    for recipe in entered:
        check = workbench[recipe].check
        if check.status.is_fault:
            _log.warning("%s is left out on %s: %s", recipe, workbench.device.info.name, check.reason)
    return entered


def _kind(recipe: Recipe) -> tuple[str, int, bool]:
    """A suite may give the name of a field that comes on request to another modulus."""
    return recipe.field.name, recipe.field.modulus, recipe.variant.is_lazy
