"""What `--fleet` asks the server."""

from collections.abc import Sequence

from montfleet_agent.devices.names import is_wide_browser
from montfleet_agent.recommend.choice import ONLY_WIDE_ARITHMETIC
from montfleet_agent.recommend.fleet import FleetRanking
from montfleet_cli.remote.client import api
from montfleet_cli.remote.rankings import without_retired
from montfleet_core.errors import UserError
from montfleet_core.suite.selection import Selection


def fetch_rankings(
    selection: Selection, devices: Sequence[str], project: str | None, *, with_wide_browsers: bool
) -> list[FleetRanking]:
    """One for each device. With none named, for all in service that have one."""
    [field] = selection.fields
    [task] = selection.tasks()
    by_device: dict[str, FleetRanking] = {}
    for device in devices or (None,):
        items = without_retired(api().items("/rankings", project=project, device=device, field=field), device)
        of_task = [item for item in items if all(item[key] == value for key, value in task)]
        if not of_task:
            raise UserError(f"{device or 'the fleet'} has no ranking of {task} on {field}: see `montfleet rankings`")
        for item in of_task:
            by_device[item["device"]] = FleetRanking.model_validate(item)
    wanted = [device for device in sorted(by_device) if with_wide_browsers or not is_wide_browser(device)]
    if not wanted:
        raise UserError(ONLY_WIDE_ARITHMETIC)
    return [by_device[device] for device in wanted]


def fetch_targets() -> dict[str, str]:
    return {device["name"]: device["target"] for device in api().items("/devices")}
