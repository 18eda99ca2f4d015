"""`up` and `agent`: they offer devices until they are stopped. The server is imported only on demand."""

import logging
import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.browser.linked import DEFAULT_LINK_PORT, LinkedBrowsers, LinkSettings
from montfleet_agent.devices.registry import canonical_name
from montfleet_agent.service.child import end_with_parent
from montfleet_agent.service.inventory import taking_inventory
from montfleet_agent.service.loop import Agent
from montfleet_agent.service.state import StateFolder
from montfleet_cli import links
from montfleet_cli.importing import lasting_imports
from montfleet_cli.logs import Format, LogFormat, start_logging
from montfleet_cli.server import Listen, require_server
from montfleet_core.errors import UserError
from montfleet_core.protocol.addresses import DEFAULT_PORT, LOOPBACK

OfferedDevices = Annotated[list[str] | None, typer.Option("--device", help="Offer only this device. Repeatable.")]


def up(
    data: Annotated[Path | None, typer.Option(help="Where to keep the database. Each repository has its own.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help=f"By default {DEFAULT_PORT}, if free.")] = None,
    repo: Annotated[str | None, typer.Option(help="A path or URL. By default this one, or the bundled suite.")] = None,
    listen: Listen = LOOPBACK,
    devices: OfferedDevices = None,
    link: links.Names = None,
    link_host: links.Host = None,
    link_port: links.Port = DEFAULT_LINK_PORT,
    link_certificate: links.Certificate = None,
    link_key: links.Key = None,
) -> None:
    linking = LinkSettings(tuple(link or ()), link_host, link_port, link_certificate, link_key)
    require_server()
    names = [canonical_name(name) for name in devices or ()]
    # Devices are looked for while the server is imported. Each takes seconds.
    with suppress(KeyboardInterrupt), taking_inventory(names) as inventory:
        with lasting_imports():
            from montfleet_cli.up import run_everything

        run_everything(data, repo, listen, port, names, linking, inventory.result)


def agent(
    join: Annotated[str | None, typer.Option(help="The server's URL. Needs MONTFLEET_INVITATION.")] = None,
    state: Annotated[Path | None, typer.Option(envvar="MONTFLEET_AGENT_STATE", help="The agent's folder.")] = None,
    devices: OfferedDevices = None,
    join_only: Annotated[bool, typer.Option("--join-only", help="Stop after joining.")] = False,
    pulse: Annotated[Path | None, typer.Option(help="For health checks: touch it when the server answers.")] = None,
    log_format: Format = LogFormat.TEXT,
    link: links.Names = None,
    link_host: links.Host = None,
    link_port: links.Port = DEFAULT_LINK_PORT,
    link_certificate: links.Certificate = None,
    link_key: links.Key = None,
    child: Annotated[bool, typer.Option("--child", hidden=True)] = False,
) -> None:
    start_logging(logging.INFO, log_format)
    linking = LinkSettings(tuple(link or ()), link_host, link_port, link_certificate, link_key)
    state_folder = StateFolder(state)
    if join:
        if not (invitation := os.environ.pop("MONTFLEET_INVITATION", None)):
            raise UserError("--join needs MONTFLEET_INVITATION: `montfleet devices add NAME` prints the whole command")
        state_folder.join(join, invitation)
    if join_only:
        return
    if child:
        end_with_parent()
    builder = Builder.for_this_machine()
    names = [canonical_name(name) for name in devices or ()]
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        sources = []
        if link:
            browsers = LinkedBrowsers(builder, linking, state_folder.folder)
            sources.append(stack.enter_context(closing(browsers)))
        service = Agent(state_folder, builder, names, sources, pulse)
        for source in sources:
            for name, url in source.links.items():
                links.show_link(name, url)
        service.run()
