"""Devices belong to no project, so this page is never public."""

from collections import Counter, defaultdict

from fastapi import APIRouter, Request, Response

from montfleet_server.db import dash
from montfleet_server.web.endpoints import Db
from montfleet_server.web.pages.charts import sparkline
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Choice, PageNumber
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import SignedIn

router = APIRouter()

PER_PAGE = 50
_DEVICES = "SELECT * FROM dash.devices WHERE {where} ORDER BY state = 'retired', agent, id"
_READINGS = """
    SELECT reading.* FROM unnest(CAST(:devices AS bigint[])) AS shown(id),
    LATERAL (SELECT * FROM dash.readings WHERE device_id = shown.id ORDER BY taken_at DESC LIMIT 40) reading
    ORDER BY taken_at
"""
_QUEUE = """
    SELECT id, submission_id, ref, device, purpose, state, activity, error, queued_at
    FROM dash.jobs WHERE finished_at IS NULL AND {where} ORDER BY state <> 'running', priority, id
"""


@router.get("/fleet")
def fleet(
    request: Request,
    _: SignedIn,
    session: Db,
    state: Choice = "",
    agent: Choice = "",
    kind: Choice = "",
    page: PageNumber = 1,
    download: Download = None,
) -> Response:
    filters = {"state": state, "agent": agent, "kind": kind}
    if download:
        return export(dash.rows(session, _DEVICES, filters), "devices", download)
    everyone = dash.rows(session, "SELECT state, agent, kind, queued_jobs FROM dash.devices")
    sheet = dash.sheet(session, _DEVICES, filters, page, PER_PAGE)
    shown, readings = [device.id for device in sheet.rows], defaultdict(list)
    for reading in dash.rows(session, _READINGS, devices=shown):
        readings[reading.device_id].append(reading)
    return render(
        request,
        "fleet.html",
        sheet=sheet,
        states=Counter(device.state for device in everyone),
        queued=sum(device.queued_jobs for device in everyone),
        choices={name: sorted({getattr(device, name) for device in everyone}) for name in filters},
        heat={key: sparkline([each.temperature_c for each in found], 0.2) for key, found in readings.items()},
        noise={key: sparkline([each.noise for each in found], 1) for key, found in readings.items()},
        queue=dash.sheet(session, _QUEUE, {"device_id": shown}, 1, PER_PAGE),
    )
