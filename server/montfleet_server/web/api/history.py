from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.model import Label, Name
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.db import dash
from montfleet_server.fleet.agents import device_id_to_filter_by
from montfleet_server.history import reading
from montfleet_server.history.models import ShiftCause
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.web.endpoints import Db, Id, Page, Paging, View
from montfleet_server.web.guards import Reader

router = APIRouter(prefix="/series", tags=["history"])


class SeriesView(View):
    id: int
    device: str
    toolchain: str
    kernel: str
    former_names: list[str]
    variant: str
    field: str
    op: Op
    workload: Workload
    inputs: Inputs
    anchor: str | None
    is_removed: bool
    is_retired: bool  # Its device.


class PointView(View):
    commit: str
    subject: str
    verdict: Verdict
    change: float | None
    ns_per_op: float | None
    measured_at: datetime | None  # An `identical` commit shows the earlier measurement of its machine code.
    cause: str | None  # The commit of that push which changed it, if any did.
    since: str | None  # If it is set, the cause may be any commit after it, up to `cause`.


class ShiftView(View):
    commit: str  # Where main stood when it was first seen. That commit is not blamed.
    measured_at: datetime
    cause: ShiftCause
    detail: str
    change: float | None


class History(SeriesView):
    points: list[PointView]  # By first-parent ancestry, oldest first.
    shifts: list[ShiftView]


_SERIES_COLUMNS = ", ".join(["project_id", *SeriesView.model_fields])
_SHIFTS = """
    SELECT sha AS commit, measured_at, cause, detail, change
    FROM dash.shifts WHERE {where} ORDER BY measured_at, id
"""


@router.get("")
def list_series(
    reader: Reader,
    session: Db,
    paging: Paging,
    project: Name | None = None,
    device: Label | None = None,
    kernel: Label | None = None,
    field: Name | None = None,
) -> Page[SeriesView]:
    where = {
        "project_id": projects.ids_in_scope(session, project, reader),
        "device_id": device_id_to_filter_by(session, device, reader.token) if device else None,
        "kernel": kernel,
        "field": field,
    }
    return paging.of_view(session, "series", where, SeriesView.model_validate, _SERIES_COLUMNS)


@router.get("/{series_id}")
def show_history(
    reader: Reader, session: Db, series_id: Id, last: Annotated[int, Query(ge=1, le=5000)] = 200
) -> History:
    series = dash.one(session, "series", "series", series_id, _SERIES_COLUMNS)
    reader.may_see(session.get_one(Project, series.project_id))
    points = reading.points(session, series, last)
    causes = reading.causes(session, series_id, points)
    shifts = dash.rows(session, _SHIFTS, {"project_id": series.project_id, "series_id": series_id})
    views = [_point_view(point, causes.get(point.commit_id)) for point in points]
    return History.model_validate({**series._mapping, "points": views, "shifts": shifts})


def _point_view(point: dash.Record, cause: dash.Record | None) -> PointView:
    named = {"commit": point.sha, "cause": cause and cause.sha, "since": cause and cause.since}
    return PointView.model_validate({**point._mapping, **named})
