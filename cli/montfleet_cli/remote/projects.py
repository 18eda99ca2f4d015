import os
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli import options
from montfleet_cli.remote.client import api
from montfleet_cli.remote.listing import Column, group, show
from montfleet_cli.terminal import results
from montfleet_core.errors import UserError
from montfleet_core.suite.git import name_of_repository

AskToken = Annotated[bool, typer.Option("--token", help="Ask for an https token, or read MONTFLEET_GIT_TOKEN.")]
InGrafana = Annotated[bool | None, typer.Option(help="Let every Grafana viewer read its results, though private.")]
DeployKey = Annotated[Path | None, typer.Option(help="A private ssh key's file, with no passphrase.")]
NewSecret = Annotated[bool, typer.Option("--new-secret", help="Replace the webhook's secret.")]

_TITLES = {"github": "GitHub", "gitlab": "GitLab"}
_EVENTS = {
    "github": "pushes, pull requests, issue comments and merge groups",
    "gitlab": "pushes, merge requests and comments",
}


def list_all(as_json: options.Json = False) -> None:
    """The repositories that the server watches."""
    columns: dict[str, Column] = {
        "name": "name",
        "repository": "repository",
        "main": "main_branch",
        "suite": "suite_folder",
        ">threshold": lambda project: f"{project['threshold'] * 100:g}%",
        "public": lambda project: "yes" if project["is_public"] else "no",
        "Grafana": lambda project: "yes" if project["is_public"] or project["in_grafana"] else "no",
        "problem": "fetch_error",
    }
    show(api().items("/projects"), columns, "No project yet. Add one with `montfleet projects add URL`.", as_json)


commands = group(list_all)


def _secret(token: bool, deploy_key: Path | None) -> dict[str, str | None]:
    """Never from the command line, which other users and the shell's history can read."""
    return {
        "token": (os.environ.get("MONTFLEET_GIT_TOKEN") or typer.prompt("Token", hide_input=True)) if token else None,
        "deploy_key": deploy_key.read_text(encoding="utf-8-sig", errors="replace") if deploy_key else None,
    }


def _absolute(url: str) -> str:
    return str(Path(url).resolve()) if Path(url).is_dir() else url


@commands.command()
def add(
    url: Annotated[str, typer.Argument(help="A git URL, or a path on the server.")],
    name: Annotated[str | None, typer.Option(help="By default, the repository's.")] = None,
    main_branch: Annotated[str | None, typer.Option(help="By default main, master or the repository's own.")] = None,
    suite: Annotated[str | None, typer.Option(help="The suite's folder. By default kernels.")] = None,
    token: AskToken = False,
    deploy_key: DeployKey = None,
    grafana: InGrafana = None,
) -> None:
    """Test the fetch, and start to watch main."""
    url = _absolute(url)
    name = name or name_of_repository(url)
    secret = _secret(token, deploy_key)
    choices = {"main_branch": main_branch, "suite_folder": suite, "in_grafana": grafana}
    project = api().post("/projects", repository=url, name=name, **choices, **secret)
    results.print(f"Added {project['name']}, and watching its branch {project['main_branch']}.")


@commands.command()
def move(
    name: str,
    url: Annotated[str | None, typer.Argument(help="The new git URL, or a path on the server.")] = None,
    main_branch: Annotated[str | None, typer.Option(help="The main branch's new name.")] = None,
    token: AskToken = False,
    deploy_key: DeployKey = None,
) -> None:
    """Follow a project to a new address or main branch. Its history is kept, and on the same host its secret too."""
    if not (url or main_branch):
        raise UserError("give the new address, or --main-branch")
    place = {"repository": url and _absolute(url), "main_branch": main_branch}
    project = api().post(f"/projects/{name}/move", **place, **_secret(token, deploy_key))
    results.print(f"Watching the branch {project['main_branch']} of {project['repository']}.", soft_wrap=True)


@commands.command()
def credentials(name: str, token: AskToken = False, deploy_key: DeployKey = None) -> None:
    """Replace the repository's token or deploy key, after testing the fetch. With neither, remove it."""
    api().call("PUT", f"/projects/{name}/credentials", _secret(token, deploy_key))


@commands.command("set")
def set_policy(
    name: str,
    threshold: Annotated[float | None, typer.Option(help="In percent, where the repository sets none.")] = None,
    poll: Annotated[bool | None, typer.Option(help="Look for new commits each minute.")] = None,
    remeasure_hours: Annotated[int | None, typer.Option(help="Time main afresh this often. 0: never.")] = None,
    public: Annotated[
        bool | None, typer.Option("--public/--private", help="Results and sources need no token.")
    ] = None,
    grafana: InGrafana = None,
    run_on_request: Annotated[
        bool | None,
        typer.Option("--run-on-request/--run-always", help="Judge a pull request only if a label or comment asks."),
    ] = None,
    comment_on_change: Annotated[
        bool | None,
        typer.Option("--comment-on-change/--comment-always", help="Comment only if a kernel changed."),
    ] = None,
) -> None:
    """Change a project's policy."""
    share = None if threshold is None else threshold / 100
    readers = {"is_public": public, "in_grafana": grafana}
    pulls = {"runs_on_request": run_on_request, "comments_on_change": comment_on_change}
    api().patch(f"/projects/{name}", threshold=share, polls=poll, remeasure_hours=remeasure_hours, **readers, **pulls)


@commands.command()
def backfill(
    name: str,
    commits: Annotated[
        int, typer.Option(help="How many of the commits that touched the suite, or what it borrows.")
    ] = 20,
    devices: options.Devices = None,
) -> None:
    """Fill in the history of older commits, when nothing more urgent waits."""
    answer = api().post(f"/projects/{name}/backfill", commits=commits, devices=devices)
    queued, left_out = answer["items"], answer["left_out"]
    for commit in left_out:
        results.print(f"Left out {commit['sha'][:10]} ({commit['subject']}): {commit['reason']}", soft_wrap=True)
    results.print(f"Queued {len(queued)} commits.")
    if answer["replayed"]:
        replayed = f"{answer['replayed']} of them have no suite, so today's is used, with their borrowed sources."
        results.print(replayed, soft_wrap=True)
    if len(queued) + len(left_out) < commits:
        results.print("No other commit of main touched the suite, or what it borrows.")


@commands.command()
def github(
    name: str,
    repository: Annotated[str | None, typer.Argument(help="OWNER/NAME, to post statuses and comments there.")] = None,
    api_url: Annotated[str | None, typer.Option(help="For GitHub Enterprise.")] = None,
    token: Annotated[str | None, typer.Option(envvar="MONTFLEET_GITHUB_TOKEN", help="Asked for if unset.")] = None,
    new_secret: NewSecret = False,
) -> None:
    """Show the webhook's address and secret, and connect the project to GitHub."""
    _connect("github", name, repository, api_url, token, new_secret)


@commands.command()
def gitlab(
    name: str,
    repository: Annotated[str | None, typer.Argument(help="GROUP/NAME, to post statuses and notes there.")] = None,
    api_url: Annotated[str | None, typer.Option(help="The address of a self-managed GitLab.")] = None,
    token: Annotated[str | None, typer.Option(envvar="MONTFLEET_GITLAB_TOKEN", help="Asked for if unset.")] = None,
    new_secret: NewSecret = False,
) -> None:
    """Show the webhook's address and secret, and connect the project to GitLab."""
    _connect("gitlab", name, repository, api_url, token, new_secret)


def _connect(
    forge: str, name: str, repository: str | None, api_url: str | None, token: str | None, new_secret: bool
) -> None:
    path = f"/projects/{name}/{forge}"
    if repository:
        token = token or typer.prompt(f"{_TITLES[forge]} token", hide_input=True)
        api().call("PUT", path, {"repository": repository, "token": token, "api_url": api_url})
    if new_secret:
        api().post(f"{path}/new-secret")
    link = api().get(path)
    posts_to = f"{link['repository']} on {_TITLES[link['forge']]}" if link["repository"] else "nowhere yet"
    results.print(
        f"Webhook:   {link['webhook_url']} (events: {_EVENTS[forge]})",
        f"Secret:    {link['webhook_secret'] or 'unreadable'}",
        f"Posts to:  {posts_to}",
        *([f"Problem:   {link['error']}"] if link["error"] else []),
        sep="\n",
        soft_wrap=True,
    )
