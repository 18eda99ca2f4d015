from fastapi import APIRouter, Request, Response

from montfleet_server.alerts import reading, wording
from montfleet_server.alerts.models import AlertState, Severity
from montfleet_server.db import dash
from montfleet_server.db.tables import MAX_ID
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.pages.charts import change_axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Before, Choice, PageNumber
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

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
    return render(request, "alerts.html", sheet=sheet, choices={"state": AlertState, "severity": Severity})


@router.get("/alerts/{alert_id}")
def alert(
    request: Request, visit: Visitor, session: Db, alert_id: Id, page: PageNumber = 1, download: Download = None
) -> Response:
    shown = reading.alert(session, alert_id)
    visit.enter(shown.project_id)
    if download:
        return export(reading.findings(session, alert_id), f"alert-{alert_id}", download)
    sheet = reading.sheet_of_findings(session, alert_id, page, PER_PAGE)
    axis = change_axis(sheet.rows, shown.threshold)
    return render(request, "alert.html", alert=shown, wording=wording, sheet=sheet, axis=axis)
