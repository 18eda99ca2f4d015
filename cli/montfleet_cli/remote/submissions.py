"""`submit`, and what can be done with a submission afterwards."""

import time
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from montfleet_cli import options, reports
from montfleet_cli.remote import checkout
from montfleet_cli.remote.client import Unreachable, api
from montfleet_cli.remote.listing import Project, group, minute, show
from montfleet_cli.selecting import selection_from
from montfleet_cli.terminal import notes, print_json, print_plain, progress, results
from montfleet_core.errors import UserError
from montfleet_core.reports.markdown import summarise
from montfleet_core.reports.submissions import Report, State

POLL_SECONDS = 0.5
OUTAGE_SECONDS = 300  # A server may restart while a client waits.

Wait = Annotated[bool, typer.Option("--wait", help="Wait for the verdicts. Exit 1 if it failed, 2 if incomplete.")]
Markdown = Annotated[
    Path | None, typer.Option(help="Wait, and add a Markdown summary to this file. - is standard output.")
]
Timeout = Annotated[float | None, typer.Option(min=0, help="Stop waiting after this many seconds.")]


def submit(
    ref: Annotated[str | None, typer.Argument(help="A branch, tag or commit in the project's repository.")] = None,
    worktree: Annotated[bool, typer.Option("--worktree", help="Upload the working tree instead.")] = False,
    base: Annotated[str | None, typer.Option(help="By default, the merge base with main.")] = None,
    project: Project = None,
    repo: Annotated[str | None, typer.Option(help="The fork that has the ref.")] = None,
    wait: Wait = False,
    timeout: Timeout = None,
    markdown: Markdown = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
    ops: options.Ops = None,
    workloads: options.Workloads = None,
    inputs: options.InputKinds = None,
    full: options.Full = False,
    budget: options.Budget = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    if worktree == (ref is not None):
        raise UserError("give either a branch, tag or commit, or --worktree")
    selection = selection_from(
        kernels=kernels,
        variants=variants,
        fields=fields,
        ops=ops,
        workloads=workloads,
        inputs=inputs,
        full=full,
        budget=budget,
    )
    ref, base = ref and checkout.name_for_server(ref), base and checkout.name_for_server(base)
    head = {"ref": ref} if ref else checkout.working_tree(project)
    filters = selection.model_dump(mode="json", exclude_defaults=True)
    receipt = api().post("/submissions", **head, **filters, base=base, project=project, repo=repo, devices=devices)
    for change in checkout.unseen_changes(ref, receipt) if ref and not repo else ():
        notes.print(f"note: {change}", soft_wrap=True)
    notes.print(f"Submission {receipt['id']}, of {receipt['head'][:10]}: {receipt['url']}", soft_wrap=True)
    if receipt["awaits_approval"]:
        _print_untrusted(_report(receipt["id"], results=False), notes)
    if wait or markdown:
        show_one(receipt["id"], True, timeout, markdown, as_json, verbose)
    elif as_json:
        print_json(receipt)
    else:
        reports.print_notes(receipt["notes"])


def list_all(project: Project = None, as_json: options.Json = False) -> None:
    """The latest submissions."""
    columns = {
        ">id": "id",
        "state": "state",
        "outcome": "outcome",
        "project": "project",
        "ref": "ref",
        "trigger": "trigger",
    }
    derived = {"commit": lambda item: item["head"][:10], "when (UTC)": lambda item: minute(item["created_at"])}
    items = api().get("/submissions", project=project, limit=20)["items"]
    show(items, columns | derived, "Nothing was submitted yet.", as_json)


commands = group(list_all)


@commands.command("show")
def show_one(
    number: int,
    wait: Wait = False,
    timeout: Timeout = None,
    markdown: Markdown = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """A submission's report."""
    if wait or markdown:
        _wait_for(number, time.monotonic() + (float("inf") if timeout is None else timeout))
    report = _report(number)
    if markdown == Path("-"):
        print_plain(summarise(report))
    elif as_json:
        print_json(report)
    elif report.results:
        reports.print_comparison(report.results, verbose)
    if markdown and markdown != Path("-"):
        with markdown.open("a", encoding="utf-8") as summary:
            summary.write(summarise(report))
    if not (as_json or markdown == Path("-")):
        _print_untrusted(report, results)
        reports.print_notes(report.notes)
    if report.outcome and not (as_json or markdown == Path("-")):
        reports.print_outcome(report.outcome, report.outcome_reason or "")
    if report.state is not State.DONE:
        why = report.error or "; ".join(report.delays) or report.headline
        notes.print(f"Submission {number} is {report.state}: {why}", soft_wrap=True)
    raise typer.Exit(reports.status_of(report.outcome))


def _report(number: int, *, results: bool = True) -> Report:
    return Report.model_validate(api().get(f"/submissions/{number}", results=results))


def _print_untrusted(report: Report, console: Console) -> None:
    for commit in report.untrusted:
        console.print(f"Untrusted {commit.name}: {commit.subject}, by {commit.author}", soft_wrap=True)
        console.print(f"  Its changes: {commit.diff_url}", soft_wrap=True)
    if report.untrusted:
        console.print(report.submitter_and_approver, soft_wrap=True)


def _wait_for(number: int, deadline: float) -> None:
    last_answer, told = time.monotonic(), set[str]()
    with progress() as tell:
        while True:
            try:
                report = _report(number, results=False)
            except Unreachable as error:
                if time.monotonic() - last_answer > OUTAGE_SECONDS:
                    raise
                tell(str(error))
            else:
                if report.state.is_over:
                    return
                last_answer = time.monotonic()
                for delay in sorted(set(report.delays) - told):
                    notes.print(delay, soft_wrap=True)
                    told.add(delay)
                activities = [f"{job.device}: {job.activity}" for job in report.jobs if job.activity]
                tell("; ".join([report.headline, *activities]))
            if time.monotonic() >= deadline:
                return
            time.sleep(POLL_SECONDS)


def _act(number: int, action: str) -> None:
    receipt = api().post(f"/submissions/{number}/{action}")
    results.print(f"Submission {number} is {receipt['state']}.", soft_wrap=True)


@commands.command()
def approve(number: int) -> None:
    """Let its untrusted commits run, on devices that sandbox them. First read their changes, which `show` links to."""
    _act(number, "approve")
    _print_untrusted(_report(number, results=False), results)


@commands.command()
def cancel(number: int) -> None:
    """Stop its jobs, and keep what was judged so far."""
    _act(number, "cancel")


@commands.command()
def retry(number: int) -> None:
    """Queue again its jobs that failed, expired or were cancelled."""
    _act(number, "retry")
