"""Devices belong to no project, so this page is never public."""

from collections import Counter, defaultdict
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from montfleet_server.db import dash
from montfleet_server.fleet.models import Availability
from montfleet_server.web.api.devices import DeviceChange
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.pages.charts import sparkline
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Choice, PageNumber
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import SignedIn, SignedInAdmin

router = APIRouter()

PER_PAGE = 50
_DEVICES = "SELECT * FROM dash.devices WHERE {where} ORDER BY state = 'retired', agent, id"
_READINGS = """
    SELECT reading.* FROM unnest(CAST(:devices AS bigint[])) AS shown(id),
    LATERAL (SELECT * FROM dash.readings WHERE device_id = shown.id ORDER BY taken_at DESC LIMIT 40) reading
    ORDER BY taken_at
"""
_QUEUE = """
    SELECT id, submission_id, ref, device, purpose, state, progress, queued_at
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


@router.get("/fleet/{device_id}/retire")
def confirm_retiring(request: Request, _: SignedInAdmin, session: Db, device_id: Id) -> Response:
    """A page of its own, which no live update touches."""
    device = dash.one(session, "devices", "device", device_id)
    if device.duty == Availability.RETIRED:
        return _back_to(request, device_id)
    return render(request, "retire.html", device=device)


@router.post("/fleet/{device_id}")
def change_device(
    request: Request, _: SignedInAdmin, session: Db, device_id: Id, change: Annotated[DeviceChange, Form()]
) -> Response:
    """Each button names the state that it wants, so a second press changes nothing."""
    change.apply(session, device_id)
    return _back_to(request, device_id)


def _back_to(request: Request, device_id: int) -> Response:
    """With the filters that the page had."""
    page = f"/fleet?{request.url.query}".rstrip("?")
    return RedirectResponse(f"{page}#row-{device_id}", HTTPStatus.SEE_OTHER)
