"""`server`. A plain install lacks its packages, so they are imported only once they are known to be there."""

import logging
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.importing import lasting_imports
from montfleet_cli.logs import Format, LogFormat, start_logging
from montfleet_core.errors import UserError
from montfleet_core.protocol.addresses import DEFAULT_PORT, LOOPBACK

Listen = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets the local network in.")]


def require_server() -> None:
    if not find_spec("procrastinate"):
        raise UserError("this command needs the server's packages: pip install 'montfleet[server]'")


def server(
    listen: Listen = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    worker: Annotated[bool, typer.Option(help="Do background work too. At least one replica must.")] = True,
    admin_token_file: Annotated[Path | None, typer.Option(help="Keep a valid admin token in this file.")] = None,
    log_format: Format = LogFormat.JSON,
) -> None:
    require_server()
    with lasting_imports():
        from montfleet_server import serving
        from montfleet_server.settings import read_settings

    start_logging(logging.INFO, log_format)
    settings, listener = read_settings(), serving.listen(listen, port)
    with suppress(KeyboardInterrupt):
        serving.serve(serving.prepare(settings, admin_token_file, with_worker=worker), listener)
