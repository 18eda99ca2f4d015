from datetime import datetime
from functools import partial

from fastapi import APIRouter
from sqlalchemy.orm import Session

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


_ENTRIES = """
    SELECT race_id, 'ok' AS status, device, toolchain, kernel, variant, field, op, workload, inputs, build,
           reduction, lanes, input_bound, output_bound, is_plain, rank, ns_per_op, ns_low, ns_high, relative,
           subtraction_rate, proved, proved_reason, constant_time, constant_time_reason, reentrant, reentrant_reason,
           warning
    FROM dash.rankings WHERE {where} ORDER BY race_id, is_lazy, rank, ns_per_op
"""


def _views(session: Session, runs: dash.Records) -> list[RankingView]:
    """A run that has no entry left is not shown."""
    entries = dash.rows(session, _ENTRIES, {"race_id": [run.id for run in runs]}).dicts_by("race_id")
    shown = ({**run._mapping, "commit": run.sha, "results": entries[run.id]} for run in runs if entries[run.id])
    return list(map(RankingView.model_validate, shown))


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
    return paging.of_view_at_once(session, "races", where, partial(_views, session))
