"""A ballot from the server's latest rankings. Its kernels come from the commit that was ranked, not from the disk."""

from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device
from montfleet_agent.devices.registry import discover
from montfleet_agent.recommend.choice import Form, Pool
from montfleet_cli.recommend.ballot import Ballot
from montfleet_cli.remote.client import Json, api
from montfleet_core.errors import UserError
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.selection import Selection

_STAND_INS = "host", "node", "qemu-aarch64", "qemu-armv7"  # Between them they run every target.


def fetch(folder: str, selection: Selection, pool: Pool, devices: Sequence[str], project: str | None) -> Ballot:
    rankings = _latest_rankings(selection, devices, project)
    newest_first = sorted(rankings, key=lambda each: datetime.fromisoformat(each["measured_at"]), reverse=True)
    commits = list(dict.fromkeys(each["commit"] for each in newest_first))
    suite, *earlier = (_suite_at(commit, folder) for commit in commits)
    candidates = pool.candidates(suite, selection)
    rows = [BenchRow.model_validate(row) for ranking in rankings for row in ranking["results"]]
    rows = [row for row in rows if Form.of(row) in candidates]
    if lacking := [each["device"] for each in rankings if all(row.device != each["device"] for row in rows)]:
        raise UserError(f"nothing to recommend: the ranking of {lacking[0]} holds none of the eligible kernels")
    changed = {
        form: "it changed between one device's ranking and another's"
        for form, recipe in candidates.items()
        if not all(_is_same(recipe, other.recipes.get(recipe.key)) for other in earlier)
    }
    return Ballot(candidates, rows, lambda: _stand_ins({row.device for row in rows}), changed, commits)


def _stand_ins(devices: Collection[str]) -> list[str]:
    """For each target among these of the fleet's devices, one of this machine's, if it has any."""
    targets = sorted({each["target"] for each in api().items("/devices") if each["name"] in devices})
    found = [each.info for each in discover(Builder.for_this_machine(), _STAND_INS) if isinstance(each, Device)]
    by_target = {info.target: info.name for info in reversed(found)}
    return [by_target[target] for target in targets if target in by_target]


def _latest_rankings(selection: Selection, devices: Sequence[str], project: str | None) -> list[Json]:
    """One for each device. With none named, for all that have one."""
    [field], [task] = selection.fields, selection.tasks()
    found: dict[str, Json] = {}
    for device in devices or (None,):
        items = api().items("/rankings", project=project, device=device, field=field)
        if not (matching := [item for item in items if all(item[key] == value for key, value in task)]):
            raise UserError(f"{device or 'the fleet'} has no ranking of {task} on {field}: see `montfleet rankings`")
        found |= {item["device"]: item for item in matching}
    return [found[device] for device in sorted(found)]


def _suite_at(commit: str, folder: str) -> Suite:
    repository = Repository.containing(Path.cwd())
    if not (repository and repository.find(commit)):
        raise UserError(f"the fleet ranked commit {commit[:12]}: run this in a clone that has fetched it")
    return Suite.from_bundle(repository.bundle(commit, folder), f"{commit[:12]}:{folder}")


def _is_same(recipe: Recipe, other: Recipe | None) -> bool:
    def identity(each: Recipe) -> object:
        return each.kernel.sources.digest, each.variant, each.field

    return other is not None and identity(recipe) == identity(other)
