"""What people do to an alert."""

from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts import trail
from montfleet_server.alerts.models import Alert, AlertState, Finding
from montfleet_server.db.tables import lock
from montfleet_server.errors import Conflict


def triage(
    session: Session, alert: Alert, state: AlertState | None, note: str | None, person: str, cases_shown: int | None
) -> None:
    """With no state, it only adds the note. Asking for the same thing twice does it once."""
    lock(session, alert.project)  # Analysis holds it too.
    session.refresh(alert)
    state = state or alert.state
    if state is not alert.state:
        _change_state(alert, state, cases_shown)
    elif not note or (note, person) == (alert.reason, alert.triaged_by):
        return
    alert.reason, alert.triaged_by = note or alert.reason, person
    trail.add(session, alert, note, person)


def accept(finding: Finding) -> None:
    """Main is held to its speed at the commit where the finding was last as it is shown."""
    finding.is_accepted, series = True, finding.series
    is_newer = series.anchor is None or series.anchor.order < finding.checked_at.order
    if _is_standing_slow_down(finding) and is_newer:
        series.move_anchor(finding.checked_at, None)


def _change_state(alert: Alert, state: AlertState, cases_shown: int | None) -> None:
    is_undoing = alert.state is AlertState.ACCEPTED
    if alert.state is AlertState.FIXED or (is_undoing and state is not AlertState.OPEN):
        raise Conflict(f"alert {alert.id} is already {alert.state}")
    if state is AlertState.ACCEPTED and cases_shown not in (None, len(alert.findings)):
        raise Conflict("more cases have been found since you looked: read them, and then accept it")
    alert.state = state
    for finding in alert.findings:
        if is_undoing:
            _take_back(finding)
        elif state is AlertState.ACCEPTED:
            accept(finding)
    if is_undoing:
        trail.close_if_settled(alert)


def _take_back(finding: Finding) -> None:
    """An anchor that has moved on since has a reason of its own."""
    finding.is_accepted = False
    if _is_standing_slow_down(finding) and finding.good and finding.series.anchor is finding.checked_at:
        finding.series.move_anchor(finding.good, finding.good_build)


def _is_standing_slow_down(finding: Finding) -> bool:
    return finding.alert.kind is Verdict.SLOWER and not finding.is_fixed
