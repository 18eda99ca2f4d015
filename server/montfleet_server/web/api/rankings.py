from datetime import datetime

from fastapi import APIRouter
from sqlalchemy import select

from montfleet_core.model import Label, Name
from montfleet_core.operations import Op
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.fleet.agents import find_device
from montfleet_server.projects import service as projects
from montfleet_server.runs.models.results import Ranking
from montfleet_server.web.endpoints import Db, Page, Paging, View
from montfleet_server.web.guards import Reader

router = APIRouter(tags=["results"])


class RankingView(View):
    device: str
    field: str
    op: Op
    workload: Workload
    inputs: Inputs
    commit: str
    measured_at: datetime
    results: list[BenchRow]


def _view(ranking: Ranking) -> RankingView:
    job = ranking.job
    derived = {"device": job.device.name, "commit": job.head.sha, "results": ranking.standings["rows"]}
    return RankingView.model_validate(vars(ranking) | derived)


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
    query = select(Ranking).where(Ranking.is_current, Ranking.project_id == projects.find(session, project, reader).id)
    if device:
        query = query.where(Ranking.device_id == find_device(session, device).id)
    if field:
        query = query.where(Ranking.field == field)
    return paging.of(session, Ranking, query, _view)
