"""Whether each build is right on each device. A fault takes the place of a pass, and nothing takes a fault's."""

from collections.abc import Iterable, Sequence
from functools import cache

from sqlalchemy import any_, bindparam, exists, select
from sqlalchemy.dialects.postgresql import Insert
from sqlalchemy.orm import Session

from montfleet_core.judging.checks import Check, Status
from montfleet_server.db import bulk
from montfleet_server.db.tables import Json, now
from montfleet_server.runs.models.results import ProjectBuild, StoredCheck

_FAULT_COLUMNS = "status", "fault", "checked_at"
_IS_SOUND = StoredCheck.status == Status.OK
_FAULTS = select(StoredCheck.fault).where(
    StoredCheck.device_id == bindparam("device"), StoredCheck.build == any_(bindparam("builds")), ~_IS_SOUND
)
_NOTING_PROJECT = bulk.inserting(ProjectBuild, ["build", "project_id"]).on_conflict_do_nothing()


def store(session: Session, device_id: int, checks: Iterable[Check]) -> bool:
    """Returns whether a build that had passed has now shown a fault."""
    rows: dict[tuple[str, float], Json] = {}
    for check in sorted(checks, key=lambda check: check.is_lasting_fault):
        if check.build and check.traits and (check.is_sound or check.is_lasting_fault):
            rows[check.build, check.traits.input_bound] = _row(device_id, check, check.traits.input_bound)
    if not rows:
        return False
    faulty = [row["build"] for row in rows.values() if row["fault"]]
    is_reversal = bool(faulty) and _any_has_passed(session, device_id, faulty)
    stored = list(rows.values())
    bulk.write(session, _storing(*stored[0]), stored)
    return is_reversal


@cache
def _storing(*columns: str) -> Insert:
    statement = bulk.inserting(StoredCheck, columns)
    changes = {name: statement.excluded[name] for name in _FAULT_COLUMNS}
    is_news = _IS_SOUND & (statement.excluded.status != Status.OK)
    return statement.on_conflict_do_update("checks_pkey", set_=changes, where=is_news)


def note_project(session: Session, project_id: int, checks: Iterable[Check]) -> None:
    """Grafana sees the checks of the projects that it sees."""
    builds = sorted({check.build for check in checks if check.build})  # In one order, so that two jobs cannot deadlock.
    if rows := [{"build": build, "project_id": project_id} for build in builds]:
        bulk.write(session, _NOTING_PROJECT, rows)


def faults_of(session: Session, device_id: int, builds: Sequence[str]) -> list[Check]:
    return [fault for fault in session.scalars(_FAULTS, {"device": device_id, "builds": list(builds)}) if fault]


def _any_has_passed(session: Session, device_id: int, builds: Sequence[str]) -> bool:
    passed = exists().where(StoredCheck.device_id == device_id, StoredCheck.build.in_(builds), _IS_SOUND)
    return bool(session.scalar(select(passed)))


def _row(device_id: int, check: Check, input_bound: float) -> Json:
    return {
        "device_id": device_id,
        "build": check.build,
        "input_bound": input_bound,
        "status": check.status,
        "fault": None if check.is_sound else check,
        "checked_at": now(),
    }
