"""What people do from a page. Each needs the same role as its twin in the API, and calls the same code."""

import secrets
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ValidationError

from montfleet_core.errors import UserError
from montfleet_server.db.tables import fetch
from montfleet_server.errors import Conflict
from montfleet_server.projects import service as projects
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import control, submitting
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.web.endpoints import Config, Db, Id
from montfleet_server.web.pages.forms import refusal
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import SignedInAdmin, SignedInSubmitter, Visitor

router = APIRouter()


class SubmissionForm(BaseModel):
    form_id: str = ""  # New each time that the form is shown.
    ref: str = ""
    base: str = ""
    repo: str = ""
    kernels: str = ""
    fields: str = ""
    devices: str = ""

    def request(self) -> submitting.SubmissionRequest:
        typed = {name: text.strip() for name, text in self if text.strip() and name != "form_id"}
        lists = {
            name: list(filter(None, map(str.strip, typed.get(name, "").split(","))))
            for name in ("kernels", "fields", "devices")
        }
        return submitting.SubmissionRequest.model_validate(typed | lists)


def _show(path: str) -> Response:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


@router.get("/submit")
def show_form(request: Request, visit: Visitor, _: SignedInSubmitter) -> Response:
    complete_address(request, project=visit.project)
    return render(request, "submit.html", form_id=secrets.token_urlsafe())


@router.post("/submit")
def submit(
    request: Request,
    visit: Visitor,
    token: SignedInSubmitter,
    session: Db,
    settings: Config,
    form: Annotated[SubmissionForm, Form()],
) -> Response:
    try:
        with session.begin_nested():
            commits = ProjectCommits(session, settings, projects.find(session, visit.project))
            return _show(submitting.submit(commits, form.request(), token, form.form_id).path)
    except (UserError, ValidationError) as error:
        status, problems = refusal(error)
        return render(request, "submit.html", status, form_id=secrets.token_urlsafe(), problems=problems)


@router.post("/submissions/{submission_id}/approve")
def approve(token: SignedInAdmin, session: Db, submission_id: Id) -> Response:
    submission = fetch(session, Submission, submission_id)
    with suppress(Conflict):  # An earlier click, or somebody else, came first. The report says how it stands.
        control.approve(session, submission, token.name)
    return _show(submission.path)


@router.post("/submissions/{submission_id}/cancel")
def cancel(token: SignedInSubmitter, session: Db, submission_id: Id) -> Response:
    control.cancel(session, submission := fetch(session, Submission, submission_id), f"stopped by {token.name}")
    return _show(submission.path)


@router.post("/submissions/{submission_id}/retry")
def retry(_: SignedInSubmitter, session: Db, submission_id: Id) -> Response:
    submission = fetch(session, Submission, submission_id)
    with suppress(Conflict):
        control.retry(session, submission)
    return _show(submission.path)
