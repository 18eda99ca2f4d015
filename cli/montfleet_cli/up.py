"""`up`: joins the server's half to the agent's, and says what is running."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from montfleet_agent.devices.browser.linked import LinkSettings
from montfleet_agent.network import address_on_local_network
from montfleet_agent.service.child import child_agent
from montfleet_agent.service.state import StateFolder
from montfleet_cli import links, reports
from montfleet_cli.remote.client import Api, Json, advertised
from montfleet_cli.terminal import notes, results
from montfleet_core.errors import UserError
from montfleet_core.protocol.jobs import Inventory
from montfleet_core.reports.rows import BenchRow
from montfleet_server.single_machine.startup import reserve_server

_POLL_SECONDS = 2


def run_everything(
    data: Path | None,
    repo: str | None,
    host: str,
    port: int | None,
    devices: Sequence[str],
    linking: LinkSettings,
    wait_for_inventory: Callable[[], Inventory],
) -> None:
    with ExitStack() as stack:
        server = stack.enter_context(reserve_server(data, repo, host, port, address_on_local_network))
        notes.print(f"Starting, with data in {server.data.path}", soft_wrap=True)
        access = stack.enter_context(server.running(wait_for_inventory))
        stack.enter_context(advertised(server.urls.local, server.data.admin_token_file))

        state = StateFolder(server.data.agent_state)
        state.remember(server.urls.local, access.agent_credentials)
        agent = stack.enter_context(child_agent(_agent_command(state, devices, linking)))
        stack.callback(notes.print, "Stopping")

        api = Api(server.urls.local, access.admin_token)
        _print_welcome(api, server.urls.public, server.data.admin_token_file)
        project, has_ranked = api.items("/projects")[0]["name"], False
        while agent.poll() is None:
            access.database.restart_if_dead()
            has_ranked = has_ranked or _print_first_ranking(api, project)
            time.sleep(_POLL_SECONDS)
        raise UserError(f"the agent stopped, with status {agent.returncode}")


def _agent_command(state: StateFolder, devices: Sequence[str], linking: LinkSettings) -> list[str]:
    command = [sys.executable, "-m", "montfleet_cli", "agent", "--child", f"--state={state.folder}"]
    command += (f"--device={name}" for name in devices)
    return command + links.as_arguments(linking)


def _print_welcome(api: Api, url: str, token_file: Path) -> None:
    command = "montfleet" if shutil.which("montfleet") else Path(sys.executable).with_name("montfleet")
    sign_in_link = api.post("/sign-in-links")["url"]
    projects = [f"{project['name']} ({project['repository']})" for project in api.items("/projects")]
    devices = [_device_label(device) for device in reversed(api.items("/devices")) if device["online"]]
    results.print(
        f"""
montfleet is running at {url}
  Sign in:   {sign_in_link}
  Projects:  {", ".join(projects)}
  Devices:   {", ".join(devices) or "none yet"}
  API:       {url}/docs, with the token in {token_file}

Next, in another terminal:
  {command} rankings
  {command} submit BRANCH --wait     # after you commit a change to a kernel on a branch
Ctrl-C stops everything.
""",
        soft_wrap=True,
    )


def _device_label(device: Json) -> str:
    name: str = device["name"]
    return name if device["sandboxed"] else f"{name} (unsandboxed)"


def _print_first_ranking(api: Api, project: str) -> bool:
    """Whether there was one."""
    with suppress(UserError):  # The database may be down at this moment.
        if rankings := api.items("/rankings", project=project):
            oldest = rankings[-1]
            reports.print_rankings([BenchRow.model_validate(row) for row in oldest["results"]])
            return True
    return False
