"""Which kernel is fastest: one ranking in full, and the winner of every other."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from montfleet_core.suite.fields import HEADLINE_FIELDS
from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records
from montfleet_server.web.endpoints import Db
from montfleet_server.web.pages.charts import Axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Choice
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

_RACES = "SELECT * FROM dash.races WHERE {where} ORDER BY device_id, field, op, workload DESC, inputs DESC"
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
    own, wanted = {"project_id": visit.project_id}, {"device": device, "field": field, "task": task}
    if download:
        return export(dash.rows(session, _STANDINGS, own | wanted), "rankings", download)
    rankings = sorted(dash.rows(session, _RACES, own), key=lambda race: race.field != HEADLINE_FIELDS[0])
    choices = {name: list(dict.fromkeys(getattr(race, name) for race in rankings)) for name in wanted}
    race = _first_match(rankings, wanted)
    standings = dash.rows(session, _STANDINGS, {"race_id": race.id}) if race else []

    winners = defaultdict(list)
    for winner in dash.rows(session, _WINNERS, own | {"task": race.task}) if race else ():
        winners[winner.device, winner.field].append(winner)
    return render(
        request,
        "rankings.html",
        choices=choices,
        race=race,
        standings=standings,
        axis=Axis.covering([0, *(row.ns_high or row.ns_per_op for row in standings)], steps=8),
        winners=dict(winners),
    )


def _first_match(rankings: Records, wanted: dict[str, str]) -> Record | None:
    return next((race for race in rankings if all(v in ("", getattr(race, key)) for key, v in wanted.items())), None)
