"""What people do from a page. Each needs the same role as its twin in the API, and calls the same code."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ValidationError

from montfleet_core.errors import UserError, describe_invalid
from montfleet_server.db.tables import fetch
from montfleet_server.errors import status_of
from montfleet_server.projects import service as projects
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import control, submitting
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.web.endpoints import Config, Db, Id
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import SignedInAdmin, SignedInSubmitter, Visitor

router = APIRouter()


class SubmissionForm(BaseModel):
    """As it was typed, so that it can be shown again beside what is wrong with it."""

    ref: str = ""
    base: str = ""
    repo: str = ""
    kernels: str = ""
    fields: str = ""
    devices: str = ""

    def request(self) -> submitting.SubmissionRequest:
        typed = {name: text.strip() for name, text in self if text.strip()}
        lists = {
            name: list(filter(None, map(str.strip, typed.get(name, "").split(","))))
            for name in ("kernels", "fields", "devices")
        }
        try:
            return submitting.SubmissionRequest.model_validate(typed | lists)
        except ValidationError as error:
            raise UserError(describe_invalid(error)) from None


def _show(path: str) -> Response:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


@router.get("/submit")
def show_form(request: Request, _: SignedInSubmitter) -> Response:
    return render(request, "submit.html", form=SubmissionForm(), problem=None)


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
            return _show(submitting.submit(commits, form.request(), token).path)
    except UserError as error:
        return render(request, "submit.html", status_of(error), form=form, problem=str(error))


@router.post("/submissions/{submission_id}/approve")
def approve(token: SignedInAdmin, session: Db, submission_id: Id) -> Response:
    control.approve(session, submission := fetch(session, Submission, submission_id), token.name)
    return _show(submission.path)


@router.post("/submissions/{submission_id}/cancel")
def cancel(token: SignedInSubmitter, session: Db, submission_id: Id) -> Response:
    control.cancel(session, submission := fetch(session, Submission, submission_id), f"stopped by {token.name}")
    return _show(submission.path)


@router.post("/submissions/{submission_id}/retry")
def retry(_: SignedInSubmitter, session: Db, submission_id: Id) -> Response:
    control.retry(session, submission := fetch(session, Submission, submission_id))
    return _show(submission.path)
