from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Column, group, minute, show
from montfleet_cli.terminal import notes, print_plain


def list_all(as_json: options.Json = False) -> None:
    """The tokens that were not revoked."""
    columns: dict[str, Column] = {
        ">id": "id",
        "name": "name",
        "role": "role",
        "expires (UTC)": lambda token: minute(token["expires_at"]) or "never",
    }
    show([token for token in api().items("/tokens") if not token["revoked_at"]], columns, "No tokens.", as_json)


commands = group(list_all)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is.")],
    role: Annotated[str, typer.Option(help="viewer, submitter or admin.")] = "submitter",
    days: Annotated[int, typer.Option(help="How long until it expires.")] = 365,
) -> None:
    """Print a new token. It cannot be shown again."""
    token = api().post("/tokens", name=name, role=role.lower(), days=days)
    notes.print(f"Token {token['id']} has the {token['role']} role until {minute(token['expires_at'])} UTC.")
    print_plain(token["token"])


@commands.command()
def revoke(number: int) -> None:
    """Also ends the browser sessions that were started with it."""
    api().call("DELETE", f"/tokens/{number}")


def sign_in() -> None:
    print_plain(api().post("/sign-in-links")["url"])
