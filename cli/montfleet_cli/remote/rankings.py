from typing import Annotated

import typer

from montfleet_cli import options, reports
from montfleet_cli.remote.client import Json, api
from montfleet_cli.remote.listing import Project
from montfleet_cli.terminal import notes, print_json, results
from montfleet_core.reports.rows import BenchRow


def without_retired(items: list[Json], named_device: str | None) -> list[Json]:
    """A retired device's rankings are kept only if it was named."""
    if not named_device:
        return [item for item in items if not item["is_retired"]]
    if any(item["is_retired"] for item in items):
        notes.print(f"note: {named_device} is retired, so its rankings no longer follow main", soft_wrap=True)
    return items


def rankings(
    project: Project = None,
    device: Annotated[str | None, typer.Option(help="Only this device, even if it is retired.")] = None,
    field: Annotated[str | None, typer.Option(help="Only this field.")] = None,
    as_json: options.Json = False,
) -> None:
    items = without_retired(api().items("/rankings", project=project, device=device, field=field), device)
    rows = [BenchRow.model_validate(row) for item in reversed(items) for row in item["results"]]
    if as_json:
        print_json({"results": rows})
    elif rows:
        reports.print_rankings(rows)
    else:
        results.print("No ranking yet. One appears when a device has measured main.")
