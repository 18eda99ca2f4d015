"""Candidates from a server's latest rankings. Their sources come from the commit that was ranked, not from the disk."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from pydantic import ConfigDict

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device
from montfleet_agent.devices.names import WIDE_BROWSERS
from montfleet_agent.devices.registry import discover
from montfleet_agent.recommend.candidates import Candidates
from montfleet_agent.recommend.choice import ONLY_WIDE_ARITHMETIC, Form, Pool, needs_wide_arithmetic
from montfleet_core.errors import UserError
from montfleet_core.model import Model
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target

_STAND_INS = "host", "node", "qemu-aarch64", "qemu-armv7"  # Between them they run every target.


class FleetRanking(Model):
    """What a recommendation needs of one device's ranking."""

    model_config = ConfigDict(extra="ignore")

    device: str
    commit: str
    measured_at: datetime
    results: list[BenchRow]


def ranked_candidates(
    rankings: Sequence[FleetRanking],
    suite_folder: str,
    selection: Selection,
    pool: Pool,
    fetch_targets: Callable[[], Mapping[str, str]],
) -> Candidates:
    """There is a ranking for each device, of the selection's one task. `fetch_targets` gives each device's target."""
    [task] = selection.tasks()
    newest_first = sorted(rankings, key=lambda ranking: ranking.measured_at, reverse=True)
    commits = list(dict.fromkeys(ranking.commit for ranking in newest_first))
    latest_suite, *earlier_suites = (_suite_at(commit, suite_folder) for commit in commits)
    recipes = pool.candidates(latest_suite, selection)
    targets_by_device = cache(fetch_targets)

    def is_withheld(row: BenchRow) -> bool:
        recipe = recipes[Form.of(row)]
        if not pool.withholds_from_wasm(recipe, selection):
            return False
        # Only a reader with a token may ask for the devices' targets.
        return len(recipe.variant.settings.targets) == 1 or targets_by_device()[row.device] == Target.WASM32

    rows = _rows_of(recipes, rankings, is_withheld)
    changed = {
        form: "it changed between one device's ranking and another's"
        for form, recipe in recipes.items()
        if not all(_is_same_in(suite, recipe) for suite in earlier_suites)
    }

    def find_gate_devices() -> list[str]:
        ranked_devices = {ranking.device for ranking in rankings}
        targets = {target for device, target in targets_by_device().items() if device in ranked_devices}
        any_is_wide = any(needs_wide_arithmetic(recipes[Form.of(row)].variant) for row in rows)
        return _stand_ins(targets, (*WIDE_BROWSERS, *_STAND_INS) if any_is_wide else _STAND_INS)

    return Candidates(task, recipes, rows, find_gate_devices, changed, commits)


def _suite_at(commit: str, folder: str) -> Suite:
    repository = Repository.containing(Path.cwd())
    if not (repository and repository.find(commit)):
        raise UserError(f"the fleet ranked commit {commit[:12]}: run this in a clone that has fetched it")
    return Suite.read(repository.bundle(commit, folder), f"{commit[:12]}:{folder}")


def _rows_of(
    forms: Collection[Form], rankings: Iterable[FleetRanking], is_withheld: Callable[[BenchRow], bool]
) -> list[BenchRow]:
    rows = []
    for ranking in rankings:
        eligible = [row for row in ranking.results if Form.of(row) in forms]
        if not eligible:
            raise UserError(f"nothing to recommend: the ranking of {ranking.device} holds none of the eligible kernels")
        admitted = [row for row in eligible if not is_withheld(row)]
        if not admitted:
            raise UserError(ONLY_WIDE_ARITHMETIC)
        rows += admitted
    return rows


def _is_same_in(suite: Suite, recipe: Recipe) -> bool:
    def identity(each: Recipe) -> object:
        return each.kernel.sources.digest, each.variant, each.field

    other = suite.recipes.get(recipe.key)
    return other is not None and identity(recipe) == identity(other)


def _stand_ins(targets: Collection[str], names: Sequence[str]) -> list[str]:
    """For each target, the first of these devices that this machine has."""
    by_target: dict[str, str] = {}
    for found in discover(Builder.for_this_machine(), names):
        if isinstance(found, Device):
            by_target.setdefault(found.info.target, found.info.name)
    return [by_target[target] for target in sorted(targets) if target in by_target]
