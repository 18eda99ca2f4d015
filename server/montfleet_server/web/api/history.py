from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, joinedload

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.model import Label, Name
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.db.tables import fetch
from montfleet_server.fleet.agents import find_device
from montfleet_server.history.models import Measurement, Point, Series, Shift, ShiftCause
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Commit, Project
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


class PointView(View):
    commit: str
    subject: str
    verdict: Verdict
    change: float | None
    ns_per_op: float | None
    measured_at: datetime | None  # An `identical` commit shows the earlier measurement of its machine code.


class ShiftView(View):
    commit: str  # Where main stood when it was first seen. That commit is not blamed.
    measured_at: datetime
    cause: ShiftCause
    detail: str
    change: float | None


class History(SeriesView):
    points: list[PointView]  # By first-parent ancestry, oldest first.
    shifts: list[ShiftView]


def _view(series: Series) -> SeriesView:
    derived = {"device": series.device.name, "anchor": series.anchor and series.anchor.sha}
    return SeriesView.model_validate(vars(series) | derived)


def _point_view(point: Point) -> PointView:
    taken = point.measurement
    return PointView(
        commit=point.commit.sha,
        subject=point.commit.subject,
        verdict=point.verdict,
        change=point.change,
        ns_per_op=taken.ns_per_op if taken else None,
        measured_at=taken.measured_at if taken else None,
    )


def _shift_view(shift: Shift) -> ShiftView:
    first = shift.measurement
    return ShiftView.model_validate(vars(shift) | {"commit": first.job.head.sha, "measured_at": first.measured_at})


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
    named = {"device_id": device and find_device(session, device).id, "kernel": kernel, "field": field}
    query = select(Series).filter_by(**{column: value for column, value in named.items() if value})
    return paging.of(session, Series, query.where(projects.scope(session, Series.project_id, project, reader)), _view)


@router.get("/{series_id}")
def show_history(
    reader: Reader, session: Db, series_id: Id, last: Annotated[int, Query(ge=1, le=5000)] = 200
) -> History:
    series = fetch(session, Series, series_id)
    reader.may_see(session.get_one(Project, series.project_id))
    points = session.scalars(
        select(Point)
        .join(Commit)
        .where(Point.series_id == series.id, Commit.position.is_not(None))
        .order_by(Commit.position.desc())
        .limit(last)
        .options(contains_eager(Point.commit), joinedload(Point.measurement))
    ).all()
    shifts = session.scalars(
        select(Shift).join(Measurement).where(Shift.series_id == series.id).order_by(Measurement.id)
    )
    return History(
        **dict(_view(series)), points=list(map(_point_view, reversed(points))), shifts=list(map(_shift_view, shifts))
    )
