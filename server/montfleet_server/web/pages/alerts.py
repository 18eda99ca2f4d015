from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_server.alerts import reading, wording
from montfleet_server.alerts.models import AlertState, Severity
from montfleet_server.db import dash
from montfleet_server.db.tables import MAX_ID
from montfleet_server.web.api.alerts import Triage
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.pages.charts import change_axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Before, Choice, PageNumber
from montfleet_server.web.pages.forms import refusal
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import SignedInSubmitter, Visitor

router = APIRouter()

PER_PAGE = 50


@router.get("/alerts")
def alerts(
    request: Request,
    visit: Visitor,
    session: Db,
    state: Choice = "",
    severity: Choice = "",
    before: Before = MAX_ID,
    download: Download = None,
) -> Response:
    where = {"project_id": visit.project_id, "state": state, "severity": severity}
    sheet = dash.newest(session, "alerts", where, PER_PAGE, before)
    if download:
        return export(sheet.rows, "alerts", download)
    complete_address(request, project=visit.project)
    return render(request, "alerts.html", sheet=sheet, choices={"state": AlertState, "severity": Severity})


@router.get("/alerts/{alert_id}")
@router.get("/alerts/{alert_id}/triage")  # Where a refused form leaves the browser.
def alert(
    request: Request, visit: Visitor, session: Db, alert_id: Id, page: PageNumber = 1, download: Download = None
) -> Response:
    if download:
        visit.enter(reading.alert(session, alert_id).project_id)
        return export(reading.findings(session, alert_id), f"alert-{alert_id}", download)
    return _show(request, visit, session, alert_id, page, HTTPStatus.OK, {})


@router.post("/alerts/{alert_id}/triage")
def triage(
    request: Request,
    visit: Visitor,
    token: SignedInSubmitter,
    session: Db,
    alert_id: Id,
    state: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
    cases_shown: Annotated[int | None, Form()] = None,
) -> Response:
    try:
        asked = {"state": state or None, "reason": reason.strip() or None, "cases_shown": cases_shown}
        Triage.model_validate(asked).apply(session, alert_id, token.name)
    except (UserError, ValidationError) as error:
        status, problems = refusal(error)
        return _show(request, visit, session, alert_id, 1, status, {"reason": "; ".join(problems.values())})
    return RedirectResponse(reading.path_of(alert_id), HTTPStatus.SEE_OTHER)


def _show(
    request: Request,
    visit: Visitor,
    session: Session,
    alert_id: int,
    page: int,
    status: HTTPStatus,
    problems: dict[str, str],
) -> Response:
    shown = reading.alert(session, alert_id)
    visit.enter(shown.project_id)
    sheet = reading.sheet_of_findings(session, alert_id, page, PER_PAGE)
    return render(
        request,
        "alert.html",
        status,
        alert=shown,
        wording=wording,
        sheet=sheet,
        axis=change_axis(sheet.rows, shown.threshold),
        trail=reading.trail(session, alert_id),
        problems=problems,
    )
