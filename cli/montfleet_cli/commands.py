"""Where each command lives. Its module is imported only when it is run or listed, which shortens every start."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from montfleet_cli.importing import lasting_imports

# By panel of the help. Each is the function of that name in its module, or else the module's group `commands`.
_MODULES = {
    "On this machine": {
        "check": "local",
        "bench": "local",
        "compare": "local",
        "diff": "diff",
        "recommend": "recommend.command",
        "new-kernel": "new_kernel",
        "init": "init",
        "doctor": "doctor",
        "libraries": "libraries",
    },
    "Run the service": {
        "up": "daemons",
        "server": "daemons",
        "agent": "daemons",
        "backup": "backups",
        "restore": "backups",
    },
    "Talk to a server": {
        "submit": "remote.submissions",
        "rankings": "remote.rankings",
        "sign-in": "remote.tokens",
        "submissions": "remote.submissions",
        "alerts": "remote.alerts",
        "mutes": "remote.mutes",
        "destinations": "remote.destinations",
        "devices": "remote.devices",
        "projects": "remote.projects",
        "tokens": "remote.tokens",
    },
}
_PANELS = {name: panel for panel, modules in _MODULES.items() for name in modules}


@cache
def _load(name: str) -> Any:
    panel = _PANELS[name]
    with lasting_imports():
        module = import_module(f"montfleet_cli.{_MODULES[panel][name]}")
    parent = typer.Typer()
    if function := getattr(module, name.replace("-", "_"), None):
        parent.command(name, rich_help_panel=panel)(function)
    else:
        parent.add_typer(module.commands, name=name, rich_help_panel=panel)
    return typer.main.get_group(parent).commands[name]


class _OnDemand(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_PANELS)

    def __len__(self) -> int:
        return len(_PANELS)


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _OnDemand()
        super().__init__(**settings)
