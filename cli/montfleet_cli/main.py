"""Runs a command, and turns errors into messages and exit statuses."""

import logging
import signal
import sys

import typer

from montfleet_cli.commands import Commands
from montfleet_cli.logs import start_logging

app = typer.Typer(
    cls=Commands,
    help="Continuous benchmarking for Montgomery multiplication.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _before_any_command() -> None:
    pass  # Typer makes no group of an application with neither commands nor a callback.


def main() -> None:
    # Browsers and databases run in process groups of their own, and only an orderly exit ends them.
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    start_logging(logging.WARNING)
    try:
        app(prog_name="montfleet")
    except Exception as error:
        from montfleet_cli.terminal import ExitStatus, print_error  # The help does without it.

        print_error(error)
        sys.exit(ExitStatus.COULD_NOT_JUDGE)  # Python's own status, 1, would blame a kernel.
