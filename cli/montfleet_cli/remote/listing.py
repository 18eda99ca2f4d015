"""What the groups of commands share: a bare `montfleet GROUP` lists its things."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import Json
from montfleet_cli.terminal import print_json, print_table, results

Project = Annotated[str | None, typer.Option(help="Needed only if the server has several.")]
Column = str | Callable[[Json], object]


def show(items: Sequence[Json], columns: Mapping[str, Column], empty: str, as_json: bool) -> None:
    """Each column is a key of the items, or a function of one."""
    if as_json:
        print_json({"items": items})
    elif items:
        rows = ([item[key] if isinstance(key, str) else key(item) for key in columns.values()] for item in items)
        print_table(None, columns, (["" if cell is None else str(cell) for cell in row] for row in rows))
    else:
        results.print(empty)


def group(list_all: Callable[..., None]) -> typer.Typer:
    commands = typer.Typer()
    commands.command("list")(list_all)

    @commands.callback(invoke_without_command=True)
    def list_by_default(context: typer.Context, as_json: options.Json = False) -> None:
        if context.invoked_subcommand is None:
            list_all(as_json=as_json)

    return commands


def minute(timestamp: str | None) -> str:
    return timestamp[:16].replace("T", " ") if timestamp else ""
