"""Reads alerts from the `dash` views, for the API, the pages and messages. Only SQL says what is severe, or worst."""

from sqlalchemy.orm import Session

from montfleet_server.alerts.models import AlertState
from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records, Sheet, Table

_ALERTS = "SELECT * FROM dash.alerts WHERE {where} ORDER BY id"
_FINDINGS = "FROM dash.findings WHERE {where} ORDER BY dash.finding_order(is_fixed, change), series_id"
_TRAIL = "SELECT * FROM dash.alert_events WHERE {where} ORDER BY id"


def alert(session: Session, alert_id: int) -> Record:
    return dash.one(session, "alerts", "alert", alert_id)


def open_alerts(session: Session, project_id: int) -> Records:
    return dash.rows(session, _ALERTS, {"project_id": project_id, "state": AlertState.OPEN.value})


def only_on_retired_devices(session: Session) -> Records:
    query = "SELECT id, only_on_retired FROM dash.alerts WHERE is_unresolved AND only_on_retired IS NOT NULL"
    return dash.rows(session, query)


def findings(session: Session, *alert_ids: int, columns: str = "*") -> Table:
    """Worst first."""
    return dash.rows(session, f"SELECT {columns} {_FINDINGS}", {"alert_id": list(alert_ids)})


def trail(session: Session, *alert_ids: int) -> Table:
    """Oldest first."""
    return dash.rows(session, _TRAIL, {"alert_id": list(alert_ids)})


def sheet_of_findings(session: Session, alert_id: int, number: int, size: int) -> Sheet:
    return dash.sheet(session, f"SELECT * {_FINDINGS}", {"alert_id": alert_id}, number, size)


def path_of(alert_id: int) -> str:
    return f"/alerts/{alert_id}"
