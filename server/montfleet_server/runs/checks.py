"""Whether each build is right on each device. A fault takes the place of a pass, and nothing takes a fault's."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from montfleet_core.judging.checks import Check, Status
from montfleet_server.db.bulk import insert_rows
from montfleet_server.db.tables import Json, now
from montfleet_server.runs.models.results import ProjectBuild, StoredCheck

_FAULT_COLUMNS = "status", "fault", "checked_at"


def store(session: Session, device_id: int, checks: Iterable[Check]) -> bool:
    """Returns whether a build that had passed has now shown a fault."""
    rows: dict[tuple[str, float], Json] = {}
    for check in sorted(checks, key=lambda check: check.is_lasting_fault):
        if check.build and check.traits and (check.is_sound or check.is_lasting_fault):
            rows[check.build, check.traits.input_bound] = _row(device_id, check, check.traits.input_bound)
    if not rows:
        return False
    faulty = [row["build"] for row in rows.values() if row["fault"]]
    had_passed = exists().where(StoredCheck.device_id == device_id, StoredCheck.build.in_(faulty), _is_sound())
    is_reversal = bool(faulty and session.scalar(select(had_passed)))
    statement = insert_rows(StoredCheck, list(rows.values()))
    changes = {name: statement.excluded[name] for name in _FAULT_COLUMNS}
    is_news = _is_sound() & (statement.excluded.status != Status.OK)
    session.connection().execute(statement.on_conflict_do_update("checks_pkey", set_=changes, where=is_news))
    return is_reversal


def note_project(session: Session, project_id: int, checks: Iterable[Check]) -> None:
    """Grafana sees the checks of the projects that it sees."""
    builds = sorted({check.build for check in checks if check.build})  # In one order, so that two jobs cannot deadlock.
    if rows := [{"build": build, "project_id": project_id} for build in builds]:
        session.connection().execute(insert_rows(ProjectBuild, rows).on_conflict_do_nothing())


def faults_of(session: Session, device_id: int, builds: Sequence[str]) -> list[Check]:
    query = select(StoredCheck.fault).where(StoredCheck.device_id == device_id, StoredCheck.build.in_(builds))
    return [fault for fault in session.scalars(query.where(~_is_sound())) if fault]


def _is_sound() -> ColumnElement[bool]:
    return StoredCheck.status == Status.OK


def _row(device_id: int, check: Check, input_bound: float) -> Json:
    return {
        "device_id": device_id,
        "build": check.build,
        "input_bound": input_bound,
        "status": check.status,
        "fault": None if check.is_sound else check,
        "checked_at": now(),
    }
