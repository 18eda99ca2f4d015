"""Gathers the commands, and turns errors into messages and exit statuses."""

import logging
import signal
import sys
from collections.abc import Callable

import typer
from rich.text import Text

from montfleet_cli import backups, daemons, diff, doctor, init, libraries, local, new_kernel
from montfleet_cli.logs import start_logging
from montfleet_cli.recommend.command import recommend
from montfleet_cli.remote import alerts, destinations, devices, mutes, projects, rankings, submissions, tokens
from montfleet_cli.terminal import ExitStatus, notes
from montfleet_core.errors import UserError

app = typer.Typer(
    help="Continuous benchmarking for Montgomery multiplication.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "On this machine": [
        *(local.check, local.bench, local.compare, diff.diff, recommend),
        *(new_kernel.new_kernel, init.init, doctor.doctor),
    ],
    "Run the service": [daemons.up, daemons.server, daemons.agent, backups.backup, backups.restore],
    "Talk to a server": [submissions.submit, rankings.rankings, tokens.sign_in],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(libraries.commands, name="libraries", rich_help_panel="On this machine")
for module in submissions, alerts, mutes, destinations, devices, projects, tokens:
    app.add_typer(module.commands, name=module.__name__.rpartition(".")[2], rich_help_panel="Talk to a server")


def main() -> None:
    # Browsers and databases run in process groups of their own, and only an orderly exit ends them.
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    start_logging(logging.WARNING)
    try:
        app(prog_name="montfleet")
    except (UserError, OSError) as error:
        notes.print(Text.assemble(("error: ", "bold red"), str(error)), soft_wrap=True)
        sys.exit(ExitStatus.COULD_NOT_JUDGE)
    except Exception:
        notes.print_exception()
        sys.exit(ExitStatus.COULD_NOT_JUDGE)  # Python's own status, 1, would blame a kernel.
