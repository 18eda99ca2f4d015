"""The options with which `agent` and `up` let a browser join by link."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import segno
import typer

from montfleet_agent.devices.browser.linked import LinkSettings
from montfleet_cli.terminal import print_plain


def _option(flag: str, help_text: str, **rules: Any) -> Any:
    return typer.Option(flag, help=help_text, rich_help_panel="Browsers that join by link", **rules)


_FILE = {"exists": True, "dir_okay": False, "resolve_path": True}
Names = Annotated[list[str] | None, _option("--link", "Show a link for a browser to join by, as NAME. Repeatable.")]
Host = Annotated[str | None, _option("--link-host", "The link's host. By default this machine's local address.")]
Port = Annotated[int, _option("--link-port", "The link's port.", min=0, max=65535)]
Certificate = Annotated[Path | None, _option("--link-certificate", "Use HTTPS, for the fine timer. PEM.", **_FILE)]
Key = Annotated[Path | None, _option("--link-key", "The certificate's private key, if it is kept apart.", **_FILE)]


def as_arguments(settings: LinkSettings) -> list[str]:
    values = {"host": settings.host, "port": settings.port, "certificate": settings.certificate}
    values["key"] = settings.private_key
    given = (f"--link-{flag}={value}" for flag, value in values.items() if value is not None)
    return [*(f"--link={name}" for name in settings.names), *given]


def show_link(name: str, link: str) -> None:
    print_plain(f"\nTo join as {name}, open this in its browser. It works once, within a day:\n  {link}")
    if sys.stdout.encoding.lower() == "utf-8":
        # Its blocks are the code's light parts, so the colours are set whatever the terminal's theme.
        light_on_dark, usual = ("\x1b[97;40m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
        code = io.StringIO()
        segno.make_qr(link).terminal(code, compact=True)
        print("\n".join(f"  {light_on_dark}{line}{usual}" for line in code.getvalue().splitlines()))  # noqa: T201
    sys.stdout.flush()
