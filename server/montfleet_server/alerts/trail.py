"""An alert's changes of state, each of which leaves an event."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_server.alerts import reading, wording
from montfleet_server.alerts.models import UNRESOLVED, Alert, AlertEvent, AlertState
from montfleet_server.db.tables import now


def add(session: Session, alert: Alert, note: str | None, person: str | None = None) -> None:
    """With no person, it is the service's own doing."""
    session.add(AlertEvent(alert=alert, state=alert.state, note=note, person=person))


def reopen(session: Session, alert: Alert, why: str) -> None:
    """Every destination hears of it again."""
    alert.state, alert.fixed_by, alert.fixed_since = AlertState.OPEN, None, None
    alert.reopenings, alert.opened_at = alert.reopenings + 1, now()
    add(session, alert, why)


def note_retired_devices(session: Session) -> None:
    """Once, on each unresolved alert that no device in service can close."""
    for row in reading.only_on_retired_devices(session):
        note = wording.retirement(row)
        if not session.scalar(select(AlertEvent.id).filter_by(alert_id=row.id, note=note).limit(1)):
            add(session, session.get_one(Alert, row.id), note)


def close_if_settled(alert: Alert) -> bool:
    """Whether it closed now, since each of its findings is fixed or accepted."""
    if alert.state not in UNRESOLVED or not all(each.is_fixed or each.is_accepted for each in alert.findings):
        return False
    if not all(each.is_fixed for each in alert.findings):
        alert.state = AlertState.ACCEPTED
        return True
    last = max(alert.findings, key=lambda each: (each.fixed_by.order if each.fixed_by else -1, not each.fixed_since))
    alert.state, alert.fixed_by, alert.fixed_since = AlertState.FIXED, last.fixed_by, last.fixed_since
    return True
