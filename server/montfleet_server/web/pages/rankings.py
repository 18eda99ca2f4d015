"""Which kernel is fastest: one ranking in full, and the winner of every other."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from montfleet_core.suite.fields import HEADLINE_FIELDS
from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records
from montfleet_server.web.endpoints import Db
from montfleet_server.web.pages.charts import Axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Choice
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

_RUNS = "SELECT * FROM dash.races WHERE {where} ORDER BY device_id, field, op, workload DESC, inputs DESC"
_STANDINGS = "SELECT * FROM dash.rankings WHERE {where} ORDER BY device, field, task, is_lazy, rank, ns_per_op"
_WINNERS = "SELECT * FROM dash.winners WHERE {where} ORDER BY device_id, is_lazy"


@router.get("/rankings")
def rankings(
    request: Request,
    visit: Visitor,
    session: Db,
    device: Choice = "",
    field: Choice = "",
    task: Choice = "",
    download: Download = None,
) -> Response:
    own = {"project_id": visit.project_id}
    wanted = {"device": device, "field": field, "task": task}
    if download:
        return export(dash.rows(session, _STANDINGS, own | wanted), "rankings", download)
    runs = sorted(dash.rows(session, _RUNS, own), key=lambda run: (run.is_retired, run.field != HEADLINE_FIELDS[0]))
    run = next((each for each in runs if _matches(each, wanted)), None)
    shown = {column: getattr(run, column) for column in wanted} if run else {}
    complete_address(request, project=visit.project, **shown)
    standings = dash.rows(session, _STANDINGS, {"race_id": run.id}) if run else []
    return render(
        request,
        "rankings.html",
        choices={column: _values_of(column, runs) for column in wanted},
        run=run,
        shown=shown,
        runs_by_device={each.device: each for each in runs},
        standings=standings,
        axis=Axis.covering([0, *(row.ns_high or row.ns_per_op for row in standings)], steps=8),
        winners=_winners_by_device_and_field(session, run) if run else {},
    )


def _matches(run: Record, wanted: dict[str, str]) -> bool:
    return all(getattr(run, column) == value for column, value in wanted.items() if value)


def _values_of(column: str, runs: Records) -> list[str]:
    """In the order of the runs."""
    return list(dict.fromkeys(getattr(run, column) for run in runs))


def _winners_by_device_and_field(session: Session, run: Record) -> dict[tuple[str, str], list[Record]]:
    """At that run's task."""
    winners = defaultdict(list)
    for winner in dash.rows(session, _WINNERS, {"project_id": run.project_id, "task": run.task}):
        winners[winner.device, winner.field].append(winner)
    return dict(winners)
