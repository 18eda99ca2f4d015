from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Column, Project, group, minute, show
from montfleet_cli.terminal import results


def list_all(as_json: options.Json = False) -> None:
    """The mutes in force."""
    columns: dict[str, Column] = {
        ">id": "id",
        "project": "project",
        "covers": lambda mute: " ".join(filter(None, map(mute.get, ("kernel", "field", "device")))) or "everything",
        "until (UTC)": lambda mute: minute(mute["expires_at"]),
        "by": "created_by",
        "reason": "reason",
    }
    show(api().items("/mutes"), columns, "Nothing is muted.", as_json)


commands = group(list_all)


@commands.command()
def add(
    reason: Annotated[str, typer.Option()],
    hours: Annotated[float, typer.Option(help="How long it lasts.")],
    kernel: str | None = None,
    field: str | None = None,
    device: str | None = None,
    project: Project = None,
) -> None:
    """Alerts are still raised. Those that are still open when it ends are sent then."""
    mute = api().post("/mutes", reason=reason, hours=hours, kernel=kernel, field=field, device=device, project=project)
    results.print(f"Mute {mute['id']} lasts until {minute(mute['expires_at'])} UTC.")


@commands.command()
def end(number: int) -> None:
    """End a mute now."""
    api().call("DELETE", f"/mutes/{number}")
