from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.model import Label, Model, Name
from montfleet_core.reports.submissions import Receipt, Report
from montfleet_core.suite.selection import MAX_FILTER_LENGTH
from montfleet_server.db.tables import fetch
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.projects import service as projects
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import backfilling, control, submitting
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.report import RECEIPT_COLUMNS, receipt_from, receipt_of, report_of
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging
from montfleet_server.web.guards import Admin, Reader, Submitter

router = APIRouter(tags=["submissions"])


class BackfillRequest(Model):
    commits: int = Field(
        default=20, ge=1, le=500, description="How many of the commits that touched the suite, or what it borrows."
    )
    devices: list[Label] = Field(default=[], max_length=MAX_FILTER_LENGTH)


class BackfillReceipt(Page[Receipt]):
    replayed: int  # How many of those commits have no suite, and were given today's.
    left_out: list[backfilling.LeftOut]


@router.post("/submissions", status_code=201)
def submit(token: Submitter, session: Db, settings: Config, request: submitting.SubmissionRequest) -> Receipt:
    """Pins the ref and its base, and queues a job for each device."""
    commits = ProjectCommits(session, settings, projects.find(session, request.project))
    return receipt_of(session, submitting.submit(commits, request, token).id, settings)


@router.get("/submissions")
def list_submissions(
    reader: Reader, session: Db, settings: Config, paging: Paging, project: Name | None = None
) -> Page[Receipt]:
    where = {"project_id": projects.ids_in_scope(session, project, reader)}
    return paging.of_view(session, "submissions", where, lambda row: receipt_from(row, settings), RECEIPT_COLUMNS)


@router.get("/submissions/{submission_id}")
def show_submission(
    reader: Reader,
    session: Db,
    settings: Config,
    submission_id: Id,
    results: Annotated[bool, Query(description="False leaves the rows out, for a client that only waits.")] = True,
) -> Report:
    """Results fill in as devices answer."""
    submission = fetch(session, Submission, submission_id)
    reader.may_see(submission.project)
    return report_of(session, submission_id, settings, *(Verdict if results else ()))


@router.post("/submissions/{submission_id}/approve")
def approve(token: Admin, session: Db, settings: Config, submission_id: Id) -> Receipt:
    """Lets the commits that its report lists as `untrusted` run, on devices that sandbox them."""
    control.approve(session, fetch(session, Submission, submission_id), token.name)
    return receipt_of(session, submission_id, settings)


@router.post("/submissions/{submission_id}/cancel")
def cancel(token: Submitter, session: Db, settings: Config, submission_id: Id) -> Receipt:
    control.cancel(session, fetch(session, Submission, submission_id), f"stopped by {token.name}")
    return receipt_of(session, submission_id, settings)


@router.post("/submissions/{submission_id}/retry")
def retry(_: Submitter, session: Db, settings: Config, submission_id: Id) -> Receipt:
    """Queues again the jobs that failed, expired or were cancelled."""
    control.retry(session, fetch(session, Submission, submission_id))
    return receipt_of(session, submission_id, settings)


@router.post("/projects/{name}/backfill", status_code=201)
def backfill(_: Admin, session: Db, settings: Config, name: Name, request: BackfillRequest) -> BackfillReceipt:
    """Fills the history of a new project or device, when nothing more urgent waits. It raises no alerts."""
    commits = ProjectCommits(session, settings, projects.find(session, name))
    done = backfilling.backfill(commits, request.commits, choose_devices(session, request.devices))
    return BackfillReceipt(
        items=[receipt_of(session, submission.id, settings) for submission in done.queued],
        replayed=sum(submission.head.is_replayed for submission in done.queued),
        left_out=done.left_out,
    )
