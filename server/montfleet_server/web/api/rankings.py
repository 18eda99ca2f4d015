from datetime import datetime
from functools import partial
from typing import Any

from fastapi import APIRouter
from sqlalchemy.orm import Session

from montfleet_core.judging.checks import Status
from montfleet_core.model import Label, Name
from montfleet_core.operations import Op
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.db import dash
from montfleet_server.fleet.agents import device_id_to_filter_by
from montfleet_server.projects import service as projects
from montfleet_server.web.endpoints import Db, Page, Paging, View
from montfleet_server.web.guards import Reader

router = APIRouter(tags=["results"])


class RankingView(View):
    device: str
    is_retired: bool  # If so, the ranking is never renewed.
    field: str
    op: Op
    workload: Workload
    inputs: Inputs
    commit: str
    measured_at: datetime
    results: list[BenchRow]


_ENTRIES = "SELECT * FROM dash.rankings WHERE {where} ORDER BY is_lazy, rank, ns_per_op"


def _view(session: Session, run: dash.Record) -> RankingView:
    entries = dash.rows(session, _ENTRIES, {"race_id": run.id})
    results = [BenchRow(status=Status.OK, **_fields_of_a_row(entry)) for entry in entries]
    return RankingView.model_validate({**run._mapping, "commit": run.sha, "results": results})


def _fields_of_a_row(entry: dash.Record) -> dict[str, Any]:
    return {name: value for name, value in entry._mapping.items() if name in BenchRow.model_fields}


@router.get("/rankings")
def list_rankings(
    reader: Reader,
    session: Db,
    paging: Paging,
    project: Name | None = None,
    device: Label | None = None,
    field: Name | None = None,
) -> Page[RankingView]:
    """The latest ranking of main's kernels for each device, field and task. Each comes from one interleaved run."""
    where = {
        "project_id": projects.find(session, project, reader).id,
        "device_id": device_id_to_filter_by(session, device, reader.token) if device else None,
        "field": field,
    }
    page = paging.of_view(session, "races", where, partial(_view, session))
    return Page(items=[ranking for ranking in page.items if ranking.results], next=page.next)
