"""Every command's module and summary. So the help lists them all, and only the one that is run is imported."""

from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from montfleet_cli.importing import lasting_imports

# By panel of the help. Each is the function of that name in its module, or else the module's group `commands`.
_PANELS = {
    "On this machine": {
        "check": ("local", "Build every kernel and put it through the gate."),
        "bench": ("local", "Rank the kernels that pass the gate."),
        "compare": ("local", "Judge a head against its base: is it right, and is it faster or slower?"),
        "diff": ("diff", "Show how a head's machine code differs from its base's."),
        "recommend": ("recommend.command", "Name the fastest proved kernel for a field, and export it as one C file."),
        "new-kernel": ("new_kernel", "Start a kernel, from one that already passes the gate."),
        "init": ("init", "Set this repository up with a first kernel and a CI workflow. No file is overwritten."),
        "doctor": ("doctor", "Say what this machine can offer, how noisy it is, and how to improve it."),
        "libraries": ("libraries", "Outside libraries that join this machine's rankings."),
    },
    "Run the service": {
        "up": ("daemons", "Run a database, the server and an agent on this machine, until Ctrl-C."),
        "server": (
            "server",
            "Run the server, on the PostgreSQL at MONTFLEET_DATABASE_URL. It migrates the schema first.",
        ),
        "agent": ("daemons", "Offer this machine's devices to a server, and do its jobs."),
        "backup": ("backups", "Save everything that the service knows. It may be running."),
        "restore": ("backups", "Load a backup into an empty database."),
    },
    "Talk to a server": {
        "submit": ("remote.submissions", "Have the fleet judge a branch against its base."),
        "rankings": ("remote.rankings", "The fleet's latest rankings of the kernels on main."),
        "sign-in": ("remote.tokens", "Print a one-time link that signs a browser in."),
        "submissions": ("remote.submissions", "List, show, approve, cancel and retry submissions."),
        "alerts": ("remote.alerts", "List and triage regressions on main."),
        "mutes": ("remote.mutes", "Hold back notifications for a while."),
        "destinations": ("remote.destinations", "Send alerts to Slack, email, webhooks and more."),
        "devices": ("remote.devices", "List, add, drain and retire devices."),
        "projects": ("remote.projects", "Add repositories, and set their policy."),
        "tokens": ("remote.tokens", "Create and revoke tokens."),
    },
}
COMMANDS = {name: entry for commands in _PANELS.values() for name, entry in commands.items()}


@cache
def _load(name: str) -> Any:
    module_name, summary = COMMANDS[name]
    with lasting_imports():
        module = import_module(f"montfleet_cli.{module_name}")
    parent = typer.Typer()
    if function := getattr(module, name.replace("-", "_"), None):
        parent.command(name, help=summary)(function)
    else:
        parent.add_typer(module.commands, name=name, help=summary)
    return typer.main.get_group(parent).commands[name]


class Commands(TyperGroup):
    """It holds only names and summaries, and puts the real command in the place of the one that is asked for."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = [
            TyperCommand(name, help=summary, rich_help_panel=panel)
            for panel, commands in _PANELS.items()
            for name, (_, summary) in commands.items()
        ]
        super().__init__(**settings)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and _load(name), rest
