"""Cases along main: the list of series, and each one's chart."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records
from montfleet_server.history import reading
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.pages.charts import Axis, Trace, sparkline
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Choice, PageNumber
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

SERIES_PER_PAGE = 40
SPANS = (30, 100, 500)
_LEAST_SPAN = 0.04
_SERIES = "SELECT * FROM dash.series WHERE {where} ORDER BY kernel, variant, field, device_id, op, workload DESC, id"
_RECENT = """
    SELECT series_id, ns_per_op, verdict FROM dash.points
    WHERE {where} AND commit_id = ANY(ARRAY(
        SELECT id FROM dash.commits WHERE project_id = :project AND position IS NOT NULL ORDER BY position DESC LIMIT 30
    ))
    ORDER BY position
"""
_MARKS = "SELECT * FROM dash.{view} WHERE series_id = :series AND position >= :first ORDER BY position DESC LIMIT 100"


@router.get("/history")
def list_series(
    request: Request,
    visit: Visitor,
    session: Db,
    kernel: Choice = "",
    field: Choice = "",
    device: Choice = "",
    task: Choice = "",
    page: PageNumber = 1,
    download: Download = None,
) -> Response:
    own, filters = {"project_id": visit.project_id}, {"kernel": kernel, "field": field, "device": device, "task": task}
    if download:
        return export(dash.rows(session, _SERIES, own | filters), "series", download)
    complete_address(request, project=visit.project)
    sheet = dash.sheet(session, _SERIES, own | filters, page, SERIES_PER_PAGE)
    recent = defaultdict(list)
    for point in dash.rows(session, _RECENT, {"series_id": [row.id for row in sheet.rows]}, project=visit.project_id):
        recent[point.series_id].append(point)
    return render(
        request,
        "history.html",
        sheet=sheet,
        choices=dash.choices(session, "series", list(filters), own),
        trends={key: sparkline([each.ns_per_op for each in points], _LEAST_SPAN) for key, points in recent.items()},
        verdicts={key: points[-1].verdict for key, points in recent.items()},
    )


@router.get("/history/{series_id}")
def show_series(
    request: Request,
    visit: Visitor,
    session: Db,
    series_id: Id,
    last: Annotated[int, Query(ge=1, le=5000)] = 100,
    download: Download = None,
) -> Response:
    series = dash.one(session, "series", "series", series_id)
    visit.enter(series.project_id)
    points = reading.points(session, series, last)
    if download:
        return export(points, f"series-{series_id}", download)
    times = (time for point in points for time in (point.ns_per_op, point.ns_low, point.ns_high))
    same_build = {"project_id": series.project_id, **{key: getattr(series, key) for key in ("form", "field", "device")}}
    return render(
        request,
        "series.html",
        series=series,
        siblings=dash.rows(session, _SERIES, same_build | {"toolchain": series.toolchain}),
        points=points,
        causes=reading.causes(session, series_id, points),
        trace=Trace(Axis.covering(times, least_span=_LEAST_SPAN), len(points)),
        findings=_marks(session, "findings", series, points),
        shifts=_marks(session, "shifts", series, points),
        spans=SPANS,
        last=last,
    )


def _marks(session: Session, view: str, series: Record, points: Records) -> list[tuple[int, Record]]:
    """Each with the index of the first point that shows it: a bisection may blame a commit that has no point."""
    if not points:
        return []
    marks = dash.rows(session, _MARKS.format(view=view), series=series.id, first=points[0].position)
    last = len(points) - 1
    return [(next((i for i, at in enumerate(points) if at.position >= mark.position), last), mark) for mark in marks]
