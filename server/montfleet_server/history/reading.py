"""Reads a series from the `dash` views, for the API and the pages."""

from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records, Table

_POINTS = "SELECT * FROM dash.points WHERE {where} ORDER BY position DESC LIMIT :last"
_CAUSES = "SELECT * FROM dash.causes WHERE {where}"


def points(session: Session, series: Record, last: int) -> Table:
    """The newest, oldest first."""
    found = dash.rows(session, _POINTS, {"project_id": series.project_id, "series_id": series.id}, last=last)
    found.reverse()
    return found


def causes(session: Session, series_id: int, among: Records) -> dict[int, Record]:
    """By the point's commit, for those at which the machine code changed."""
    changed = [point.commit_id for point in among if point.verdict != Verdict.IDENTICAL]
    return {row.commit_id: row for row in dash.rows(session, _CAUSES, {"series_id": series_id, "commit_id": changed})}
