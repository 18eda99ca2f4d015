from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Column, Project, group, show
from montfleet_cli.terminal import results


def list_all(as_json: options.Json = False) -> None:
    """Where alerts go, and whether they arrive."""
    columns: dict[str, Column] = {
        ">id": "id",
        "project": "project",
        "name": "name",
        "service": "service",
        "to": lambda row: ", ".join(row["recipients"]),
        "fingerprint": "fingerprint",
        "least severity": "least_severity",
        ">undelivered": "undelivered",
        "last error": "last_error",
    }
    show(api().items("/destinations"), columns, "Alerts go nowhere yet: see `montfleet destinations add`.", as_json)


commands = group(list_all)


@commands.command()
def add(
    url: Annotated[str, typer.Argument(help="An Apprise URL, such as slack://xoxb-TOKEN/CHANNEL.")],
    least_severity: Annotated[str, typer.Option(help="minor, major (3% or more) or critical (wrong).")] = "minor",
    name: Annotated[str | None, typer.Option(help="To know it by in the list, which never shows the URL.")] = None,
    project: Project = None,
) -> None:
    """Send a project's alerts there from now on."""
    added = api().post("/destinations", url=url, name=name, least_severity=least_severity.lower(), project=project)
    results.print(f"Added. Try it with `montfleet destinations test {added['id']}`.")


@commands.command("set")
def set_url(number: int, url: Annotated[str, typer.Argument(help="An Apprise URL.")]) -> None:
    """Replace its URL. Messages that are waiting go to the new one."""
    api().patch(f"/destinations/{number}", url=url)


@commands.command()
def test(number: int) -> None:
    """Send a test message now."""
    api().post(f"/destinations/{number}/test")
    results.print("Delivered.")


@commands.command()
def remove(number: int) -> None:
    """Send nothing more there."""
    api().call("DELETE", f"/destinations/{number}")
