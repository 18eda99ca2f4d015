import shlex
from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import Json, api
from montfleet_cli.remote.listing import Column, group, minute, show
from montfleet_cli.terminal import notes, print_json, print_plain, results
from montfleet_core.errors import unknown_name

Names = Annotated[str, typer.Argument(help="A device, or an agent for those of its devices that are not retired.")]


def _state(device: Json) -> str:
    words = [] if device["duty"] == "active" else [device["duty"]]
    if not device["online"]:
        words.append(f"offline (last seen {minute(device['last_seen_at'])} UTC)")
    elif device["running_jobs"]:
        words.append("busy")
    return ", ".join(words) or "idle"


def _need(device: Json) -> str:
    return "optional" if device["is_optional"] else "required"


def list_all(as_json: options.Json = False) -> None:
    """Every device, and what it is doing."""
    columns: dict[str, Column] = {
        "device": "name",
        "state": _state,
        "needed": _need,
        ">queued": "queued_jobs",
        "target": "target",
        "sandbox": lambda device: "yes" if device["sandboxed"] else "no",
        "labels": lambda device: " ".join(device["labels"]),
        "cpu": lambda device: device["environment"].get("cpu"),
    }
    show(api().items("/devices")[::-1], columns, "No device yet. Add one with `montfleet devices add NAME`.", as_json)


commands = group(list_all)


@commands.command()
def add(
    name: Annotated[str, typer.Argument(help="A name for the machine, such as pi5.")],
    label: Annotated[list[str] | None, typer.Option(help="Submissions can ask for devices by label.")] = None,
    as_json: options.Json = False,
) -> None:
    """Print the one-time command that joins a machine to the fleet."""
    joining = api().post("/invitations", name=name, labels=label)
    if as_json:
        return print_json(joining)
    notes.print(f"Run this on {name} within a day. It works once; after that, `montfleet agent` is enough.")
    return print_plain(
        f"MONTFLEET_INVITATION={joining['invitation']} montfleet agent --join {shlex.quote(joining['url'])}"
    )


def _change(name: str, **changes: object) -> None:
    devices = api().items("/devices")
    chosen = [device for device in devices if name.lower() in (device["name"].lower(), device["agent"])]
    if not chosen:
        raise unknown_name("device", name, [device["name"] for device in devices])
    in_service = [device for device in chosen if device["duty"] != "retired"]
    for device in in_service or chosen:
        changed = api().patch(f"/devices/{device['id']}", **changes)
        results.print(f"{changed['name']}: {_state(changed)}, {_need(changed)}")


@commands.command()
def drain(name: Names) -> None:
    """Let it finish its job and start no other. Its queue waits."""
    _change(name, duty="draining")


@commands.command()
def resume(name: Names) -> None:
    """Put a drained or retired device back to work."""
    _change(name, duty="active")


@commands.command()
def optional(name: Names) -> None:
    """Let submissions pass without it. What it does report still counts."""
    _change(name, is_optional=True)


@commands.command()
def require(name: Names) -> None:
    """Make submissions wait for it again."""
    _change(name, is_optional=False)


@commands.command()
def retire(name: Names) -> None:
    """End its jobs and give it no more. Its history stays."""
    _change(name, duty="retired")
