from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Column, Project, group, minute, show
from montfleet_cli.terminal import print_json, results
from montfleet_core.reports.figures import interval, percent
from montfleet_core.suite.cases import form_name


def list_all(
    project: Project = None,
    state: Annotated[list[str] | None, typer.Option(help="open, acknowledged, accepted or fixed.")] = None,
    as_json: options.Json = False,
) -> None:
    """Regressions on main, newest first."""
    columns = {">id": "id", "state": "state", "severity": "severity", "what": "headline", "cause": "cause"}
    show(api().items("/alerts", project=project, state=state), columns, "No alerts.", as_json)


commands = group(list_all)


@commands.command("show")
def show_one(number: int, as_json: options.Json = False) -> None:
    """An alert, with its cases and the command that reproduces it."""
    alert = api().get(f"/alerts/{number}")
    if as_json:
        return print_json(alert)
    lines = f"{alert['headline']} ({alert['state']})", alert["cause"], alert["fix"], alert["retirement"], alert["url"]
    results.print("\n".join(filter(None, lines)) + "\n", soft_wrap=True)
    columns: dict[str, Column] = {
        "kernel": lambda row: form_name(row["kernel"], row["variant"]),
        "field": "field",
        "task": lambda row: f"{row['op']} {row['workload']}",
        "device": lambda row: row["device"] + " (retired)" * row["is_retired"],
        ">change": lambda row: percent(row["change"]),
        ">interval": lambda row: interval(row["change_low"], row["change_high"], percent),
        "why": lambda row: "fixed" if row["is_fixed"] else "accepted" if row["is_accepted"] else row["reason"],
    }
    show(alert["findings"], columns, "", as_json=False)
    trail: dict[str, Column] = {
        "when (UTC)": lambda event: minute(event["created_at"]),
        "state": "state",
        "by": "person",
        "note": "note",
    }
    show(alert["trail"], trail, "", as_json=False)
    return results.print(alert["reproduce"], soft_wrap=True)


def _triage(number: int, state: str | None, reason: str | None) -> None:
    results.print(f"Alert {number} is {api().patch(f'/alerts/{number}', state=state, reason=reason)['state']}.")


@commands.command()
def acknowledge(number: int, reason: str | None = None) -> None:
    """Say that someone is on it. It still closes by itself when it is fixed."""
    _triage(number, "acknowledged", reason)


@commands.command()
def accept(number: int, reason: Annotated[str, typer.Option(help="Why the regression may stay.")]) -> None:
    """Live with it as it is now: main is held to that speed."""
    _triage(number, "accepted", reason)


@commands.command()
def reopen(number: int, reason: str | None = None) -> None:
    """Take back an acknowledgement or an acceptance."""
    _triage(number, "open", reason)


@commands.command()
def note(number: int, text: str) -> None:
    """Add a note to its trail."""
    _triage(number, None, text)
