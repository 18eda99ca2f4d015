"""The home page: what needs attention, and what moved."""

from fastapi import APIRouter, Request, Response

from montfleet_server.db import dash
from montfleet_server.web.endpoints import Db
from montfleet_server.web.pages.charts import Axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

_SHOWN = 6
_MOVERS = "SELECT * FROM dash.movers WHERE {where} ORDER BY magnitude DESC, series_id LIMIT :size"
_TOTALS = """
    SELECT (SELECT count(*) FROM dash.alerts WHERE {where} AND is_unresolved) AS alerts,
           (SELECT count(*) FROM dash.alerts
            WHERE {where} AND state = 'accepted' AND kind <> 'slower' AND is_standing) AS accepted_faults,
           (SELECT count(*) FROM dash.submissions WHERE {where} AND state IN ('queued', 'running')) AS under_way,
           (SELECT count(*) FROM dash.submissions WHERE {where} AND awaits_approval) AS held,
           (SELECT bool_or(fetch_is_failing) FROM dash.projects WHERE id = :project_id) AS fetch_is_failing,
           count(*) AS devices, count(*) FILTER (WHERE is_online) AS online
    FROM dash.devices WHERE duty <> 'retired'
"""


@router.get("/")
def regressions(request: Request, visit: Visitor, session: Db, download: Download = None) -> Response:
    own = {"project_id": visit.project_id}
    if download:
        return export(dash.rows(session, _MOVERS, own, size=1000), "movers", download)
    complete_address(request, project=visit.project)
    movers = dash.rows(session, _MOVERS, own, size=_SHOWN)
    return render(
        request,
        "regressions.html",
        totals=dash.rows(session, _TOTALS, own)[0],
        alerts=dash.newest(session, "alerts", own | {"is_unresolved": True}, _SHOWN),
        submissions=dash.newest(session, "submissions", own, _SHOWN),
        movers=movers,
        axis=Axis.covering([0, *(each.change for each in movers)]),
    )
