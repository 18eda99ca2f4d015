"""Writes alerts and their findings."""

from dataclasses import asdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.loading import ref_or_none, ref_to, state_of
from montfleet_server.alerts.logic import grouping
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.logic.search import RegressionSearch
from montfleet_server.alerts.logic.state import SeriesState
from montfleet_server.alerts.models import UNRESOLVED, Alert, AlertState, Finding
from montfleet_server.db.tables import lock
from montfleet_server.errors import Conflict
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import Submission


def store_series(commits: ProjectCommits, state: SeriesState, head: Commit) -> None:
    series = commits.session.get_one(Series, state.id)
    series.latest = commits.pin(state.latest.sha) if state.latest else None
    series.latest_build = state.latest_build
    series.anchor = commits.pin(state.anchor.sha) if state.anchor else None
    series.anchor_build = state.anchor_build
    series.settled_build = state.settled_build
    series.broken_as = state.broken_as
    for new in state.findings:
        finding = commits.session.get_one(Finding, new.id)
        finding.checked_build = new.checked_build
        if new.is_fixed:
            _mark_fixed(finding, head)


def raise_alert(commits: ProjectCommits, submission: Submission, search: RegressionSearch, blame: Blame) -> None:
    """Files each case under the alert that it belongs to, or under a new one."""
    session, culprit = commits.session, commits.pin(search.culprit)
    good = commits.pin(search.good) if search.good else None
    cause = grouping.cause_of(blame, ref_to(culprit), ref_or_none(good))
    may_match = (Alert.state != AlertState.FIXED) | (Alert.commit_id == culprit.id)
    alike = select(Alert).where(Alert.project_id == submission.project_id, Alert.kind == search.kind, may_match)
    alerts = {alert.id: alert for alert in session.scalars(alike.order_by(Alert.id))}
    for case in search.cases:
        series = session.get_one(Series, case.series_id)
        known = grouping.alert_for(cause, series.kernel, map(_known, reversed(alerts.values())))
        if known:
            alert = alerts[known.id]
        else:
            alert = Alert(project_id=series.project_id, kind=search.kind, submission=submission, findings=[])
        if not known or cause.is_sharper_than(known.cause):
            alert.blame, alert.commit, alert.since = cause.blame, culprit, good
        session.add(alert)
        size = asdict(case.size) if case.size else {}
        finding = Finding(good=good, good_build=case.good_build, bad=culprit, checked_build=case.bad_build, **size)
        _add_finding(session, alert, series, finding)
        alerts[alert.id] = alert


def triage(session: Session, alert: Alert, state: AlertState, reason: str | None, person: str) -> None:
    lock(session, alert.project)  # Analysis holds it too.
    session.refresh(alert)
    if alert.state not in UNRESOLVED:
        raise Conflict(f"alert {alert.id} is already {alert.state}")
    alert.state, alert.reason, alert.triaged_by = state, reason, person
    if state is AlertState.ACCEPTED:
        for finding in alert.findings:
            _hold_to_new_speed(finding)


def _known(alert: Alert) -> grouping.KnownAlert:
    cause = grouping.Cause(alert.blame, ref_to(alert.commit), ref_or_none(alert.since))
    kernels = {finding.series.kernel for finding in alert.findings}
    return grouping.KnownAlert(alert.id, cause, alert.state in UNRESOLVED, kernels)


def _add_finding(session: Session, alert: Alert, series: Series, finding: Finding) -> None:
    alert.findings = [each for each in alert.findings if each.series is not series]
    session.flush()
    finding.series = series
    alert.findings.append(finding)
    session.flush()

    if series.latest and grouping.is_fixed_already(alert.kind, finding.good_build, state_of(series)):
        _mark_fixed(finding, series.latest)
    elif alert.state is AlertState.ACCEPTED:
        _hold_to_new_speed(finding)
    elif alert.state is AlertState.FIXED:
        alert.state, alert.fixed_by = AlertState.OPEN, None


def _mark_fixed(finding: Finding, commit: Commit) -> None:
    finding.is_fixed = True
    alert = finding.alert
    if alert.state in UNRESOLVED and all(each.is_fixed for each in alert.findings):
        alert.state, alert.fixed_by = AlertState.FIXED, commit


def _hold_to_new_speed(finding: Finding) -> None:
    series = finding.series
    is_newer = series.anchor is None or series.anchor.order < finding.bad.order
    if finding.alert.kind is Verdict.SLOWER and not finding.is_fixed and is_newer:
        series.move_anchor(finding.bad, None)
