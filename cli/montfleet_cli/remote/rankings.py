from typing import Annotated

import typer

from montfleet_cli import options, reports
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Project
from montfleet_cli.terminal import print_json, results
from montfleet_core.reports.rows import BenchRow


def rankings(
    project: Project = None,
    device: Annotated[str | None, typer.Option(help="Only this device.")] = None,
    field: Annotated[str | None, typer.Option(help="Only this field.")] = None,
    as_json: options.Json = False,
) -> None:
    """The fleet's latest rankings of the kernels on main."""
    items = api().items("/rankings", project=project, device=device, field=field)
    rows = [BenchRow.model_validate(row) for item in reversed(items) for row in item["results"]]
    if as_json:
        print_json({"results": rows})
    elif rows:
        reports.print_rankings(rows)
    else:
        results.print("No ranking yet. One appears when a device has measured main.")
