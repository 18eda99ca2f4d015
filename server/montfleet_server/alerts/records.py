"""Keeps one alert for each regression, whatever the order in which cases and devices report it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.models import UNRESOLVED, Alert, AlertState, Blame, Finding
from montfleet_server.db.tables import lock
from montfleet_server.errors import Conflict
from montfleet_server.history.models import Series
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import Submission


@dataclass(frozen=True)
class Cause:
    kind: Verdict
    blame: Blame
    commit: Commit
    since: Commit | None


def _suspected(cause: Cause | Alert) -> range:
    """The positions on main at which it may lie."""
    first = cause.commit.order if cause.blame is Blame.COMMIT else cause.since.order + 1 if cause.since else 0
    return range(first, cause.commit.order + 1)


def enter(session: Session, submission: Submission, cause: Cause, finding: Finding, series: Series) -> None:
    """Files the finding under the alert that it belongs to, or under a new one."""
    alert = _alert_for(session, cause, series)
    if alert is None:
        session.add(alert := Alert(project_id=series.project_id, submission=submission, findings=[], **vars(cause)))
    elif alert.commit.position is None or len(_suspected(cause)) < len(_suspected(alert)):
        alert.blame, alert.commit, alert.since = cause.blame, cause.commit, cause.since
    alert.findings = [each for each in alert.findings if each.series is not series]
    session.flush()
    finding.series = series
    alert.findings.append(finding)
    session.flush()

    if alert.state is AlertState.ACCEPTED:
        _hold_to_new_speed(finding)
    elif series.latest and finding.good_build and series.latest_build == finding.good_build:
        mark_fixed(finding, series.latest)  # It was reverted while the search went on.
    elif alert.state is AlertState.FIXED:
        alert.state, alert.fixed_by = AlertState.OPEN, None


def _alert_for(session: Session, cause: Cause, series: Series) -> Alert | None:
    alike = select(Alert).where(Alert.project_id == series.project_id, Alert.kind == cause.kind)
    if same_commit := session.scalar(alike.where(Alert.commit_id == cause.commit.id)):
        return same_commit
    suspected = _suspected(cause)
    for alert in session.scalars(alike.where(Alert.state != AlertState.FIXED).order_by(Alert.id.desc())):
        known = _suspected(alert)
        was_rebased = alert.commit.position is None and alert.state in UNRESOLVED
        overlaps = max(known.start, suspected.start) < min(known.stop, suspected.stop)
        if (was_rebased or overlaps) and any(each.series.kernel == series.kernel for each in alert.findings):
            return alert
    return None


def standing_findings(session: Session, project_id: int, device_id: int) -> Sequence[Finding]:
    """Those that main still has, as far as is known. Accepted ones are among them."""
    query = select(Finding).join(Series).where(Series.project_id == project_id, Series.device_id == device_id)
    # An alert's findings on all the other devices are seldom needed, and may be thousands.
    query = query.options(selectinload(Finding.good), selectinload(Finding.alert).lazyload(Alert.findings))
    return session.scalars(query.where(~Finding.is_fixed)).all()


def mark_fixed(finding: Finding, commit: Commit) -> None:
    finding.is_fixed = True
    alert = finding.alert
    if alert.state in UNRESOLVED and all(each.is_fixed for each in alert.findings):
        alert.state, alert.fixed_by = AlertState.FIXED, commit


def triage(session: Session, alert: Alert, state: AlertState, reason: str | None, person: str) -> None:
    lock(session, alert.project)  # Analysis holds it too.
    session.refresh(alert)
    if alert.state not in UNRESOLVED:
        raise Conflict(f"alert {alert.id} is already {alert.state}")
    alert.state, alert.reason, alert.triaged_by = state, reason, person
    if state is AlertState.ACCEPTED:
        for finding in alert.findings:
            _hold_to_new_speed(finding)


def _hold_to_new_speed(finding: Finding) -> None:
    series = finding.series
    is_newer = series.anchor is None or series.anchor.order < finding.bad.order
    if finding.alert.kind is Verdict.SLOWER and not finding.is_fixed and is_newer:
        series.move_anchor(finding.bad, None)
