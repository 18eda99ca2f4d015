"""`up`: the whole service on one machine."""

import hashlib
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from pydantic import SecretStr

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.browser.linked import LinkSettings
from montfleet_agent.network import address_on_local_network
from montfleet_agent.service.roster import inventory_of, offered_devices
from montfleet_agent.service.state import Identity, StateFolder
from montfleet_cli import links, reports
from montfleet_cli.options import DEFAULT_PORT, LOOPBACK
from montfleet_cli.remote.client import Api, advertised
from montfleet_cli.terminal import notes, results
from montfleet_core.errors import UserError
from montfleet_core.files import exclusive
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.git import Repository, name_of_repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE
from montfleet_core.suite.locating import BUNDLED_SUITE
from montfleet_server import serving, single_machine
from montfleet_server.db.embedded import EmbeddedPostgres
from montfleet_server.settings import Settings

_AGENT_STOP_SECONDS = 15
_ANY_ADDRESS = ("0.0.0.0", "::")


def run_everything(
    data: Path | None, repo: str | None, host: str, port: int | None, devices: Sequence[str], linking: LinkSettings
) -> None:
    repository = (str(Path(repo).resolve()) if Path(repo).exists() else repo) if repo else _repository_at_hand()
    data = (data or _data_folder_for(repository)).resolve()
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    token_file, state = data / "admin-token", StateFolder(data / "agent")
    with ExitStack() as stack:
        stack.enter_context(exclusive(data, "another `montfleet up`"))
        listener = stack.enter_context(_listen(host, port))
        local_url, public_url = _addresses(host, listener.getsockname()[1])
        notes.print(f"Starting, with data in {data}", soft_wrap=True)
        found = stack.enter_context(ThreadPoolExecutor()).submit(offered_devices, Builder.for_this_machine(), devices)
        database_url = SecretStr(stack.enter_context(EmbeddedPostgres(data / "database").running()))

        settings = Settings(database_url=database_url, public_url=public_url, mirror_folder=data / "mirrors")
        app = serving.prepare(settings)
        with app.state.sessions.begin() as session:
            watched = single_machine.watched_repositories(session)
            if str(data / "bundled") in watched or not (watched or repository):
                repository = repository if repo else _bundled_repository(data)
            if repository and repository not in watched and (repo or not watched):
                single_machine.add_project(session, settings, repository)
            credentials = single_machine.enrol_local_agent(session, inventory_of(found.result()))
        state.remember(Identity(url=local_url, **dict(credentials)))
        api = Api(local_url, serving.keep_admin_token(app, token_file))

        stack.enter_context(advertised(local_url, token_file))
        stack.enter_context(serving.serving(app, listener))
        agent = stack.enter_context(_agent(state, devices, linking))
        _welcome(api, public_url, token_file)
        _show_first_ranking(api, agent)
        raise UserError(f"the agent stopped, with status {agent.wait()}")


def _repository_at_hand() -> str | None:
    """The repository around the working folder, if its main branch has a suite."""
    if repository := Repository.containing(Path.cwd()):
        main = repository.find(f"refs/heads/{repository.main_branch()}")
        if (
            main
            and MANIFEST_FILE in repository.text("ls-tree", "-r", "--name-only", main, DEFAULT_SUITE_FOLDER).lower()
        ):
            return str(repository.path)
    return None


def _data_folder_for(repository: str | None) -> Path:
    name = repository and f"{name_of_repository(repository)}-{hashlib.sha256(repository.encode()).hexdigest()[:8]}"
    return platformdirs.user_data_path("montfleet") / (name or "bundled")


def _bundled_repository(data: Path) -> str:
    """The bundled suite as a repository, with a commit for each version of it."""
    repository = Repository(data / "bundled")
    shutil.rmtree(repository.path / DEFAULT_SUITE_FOLDER, ignore_errors=True)
    shutil.copytree(BUNDLED_SUITE, repository.path / DEFAULT_SUITE_FOLDER)
    repository.run("init", "--quiet", "--initial-branch=main")
    repository.run("add", "--all")
    if repository.text("status", "--porcelain"):
        author = "-c", "user.name=montfleet", "-c", "user.email=montfleet@localhost", "-c", "commit.gpgsign=false"
        repository.run(*author, "commit", "--quiet", "--no-verify", "--message=The bundled suite")
    return str(repository.path)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(UserError):
            return serving.listen(host, DEFAULT_PORT)
    return serving.listen(host, port or 0)


def _addresses(host: str, port: int) -> tuple[str, str]:
    """The server's URL for this machine, and for others."""
    local = public = f"[{host}]" if ":" in host else host
    if host in _ANY_ADDRESS:
        local, public = "[::1]" if ":" in host else LOOPBACK, address_on_local_network()
    return f"http://{local}:{port}", f"http://{public}:{port}"


@contextmanager
def _agent(state: StateFolder, devices: Sequence[str], linking: LinkSettings) -> Iterator[subprocess.Popen[bytes]]:
    """A process of its own, so that its arithmetic never holds up a request. It ends when its input closes."""
    command = [sys.executable, "-m", "montfleet_cli", "agent", "--child", f"--state={state.folder}"]
    command += (f"--device={name}" for name in devices)
    command += links.as_arguments(linking)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, cwd="/")
    try:
        yield process
    finally:
        notes.print("Stopping")
        try:
            process.communicate(timeout=_AGENT_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


def _welcome(api: Api, url: str, token_file: Path) -> None:
    command = "montfleet" if shutil.which("montfleet") else Path(sys.executable).with_name("montfleet")
    devices = [device for device in api.items("/devices")[::-1] if device["online"]]
    names = [device["name"] + ("" if device["sandboxed"] else " (unsandboxed)") for device in devices]
    results.print(
        f"""
montfleet is running at {url}
  Sign in:   {api.post("/sign-in-links")["url"]}
  Projects:  {", ".join(f"{each['name']} ({each['repository']})" for each in api.items("/projects"))}
  Devices:   {", ".join(names) or "none yet"}
  API:       {url}/docs, with the token in {token_file}

Next, in another terminal:
  {command} rankings
  {command} submit BRANCH --wait     # after you commit a change to a kernel on a branch
Ctrl-C stops everything.
""",
        soft_wrap=True,
    )


def _show_first_ranking(api: Api, agent: subprocess.Popen[bytes]) -> None:
    project = api.items("/projects")[0]["name"]
    while agent.poll() is None and not (rankings := api.items("/rankings", project=project)):
        with suppress(subprocess.TimeoutExpired):
            agent.wait(timeout=2)
    if agent.poll() is None:
        reports.print_rankings(list(map(BenchRow.model_validate, rankings[-1]["results"])))
