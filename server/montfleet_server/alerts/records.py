"""Writes alerts and their findings."""

from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import select

from montfleet_server.alerts import trail, triage
from montfleet_server.alerts.edits import Edits
from montfleet_server.alerts.loading import ref_or_none, ref_to, refs_to, state_of
from montfleet_server.alerts.logic import grouping
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.logic.search import RegressionSearch, SearchedCase
from montfleet_server.alerts.logic.state import FindingState, SeriesState
from montfleet_server.alerts.models import Alert, AlertState, Finding
from montfleet_server.db import bulk
from montfleet_server.db.tables import Json
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import Submission

_WHY_REOPENED = {
    AlertState.FIXED: "It is on main again",
    AlertState.ACCEPTED: "More was found than had been accepted",
    AlertState.ACKNOWLEDGED: "More was found than had been acknowledged",
    AlertState.OPEN: "Its commit was rewritten, and is worse",
}


def store_series(commits: ProjectCommits, states: Mapping[Series, SeriesState], head: Commit) -> None:
    """Each push changes every series and each open finding, so they are written together."""
    session, standing = commits.session, {}
    columns = {series: _series_columns(commits, state) for series, state in states.items()}
    bulk.update_all(session, columns, "latest", "anchor")
    for new in (finding for state in states.values() for finding in state.findings):
        finding = session.get_one(Finding, new.id)
        if new.is_fixed:
            _mark_fixed(commits, finding, head)
        else:
            standing[finding] = _finding_columns(finding, new, head)
    bulk.update_all(session, standing, "checked_at")


def _series_columns(commits: ProjectCommits, state: SeriesState) -> Json:
    return {
        "latest_id": commits.pin(state.latest.sha).id if state.latest else None,
        "latest_build": state.latest_build,
        "anchor_id": commits.pin(state.anchor.sha).id if state.anchor else None,
        "anchor_build": state.anchor_build,
        "settled_build": state.settled_build,
        "broken_as": state.broken_as,
    }


def _finding_columns(old: Finding, new: FindingState, head: Commit) -> Json:
    return {
        "checked_build": new.checked_build,
        "checked_at_id": old.checked_at_id if new.checked_at.sha == old.checked_at.sha else head.id,
        "earlier_gains": new.earlier_gains,
        **vars(new.size),
    }


def raise_alert(commits: ProjectCommits, submission: Submission, search: RegressionSearch, blame: Blame) -> None:
    """Files each case under the alert that it belongs to, or under a new one."""
    session, culprit = commits.session, commits.pin(search.culprit)
    good = commits.pin(search.good) if search.good else None
    cause = grouping.cause_of(blame, ref_to(culprit), ref_or_none(good), _signature(culprit))
    may_match = (Alert.state != AlertState.FIXED) | (Alert.commit_id == culprit.id)
    alike = select(Alert).where(Alert.project_id == submission.project_id, Alert.kind == search.kind, may_match)
    alerts = {alert.id: alert for alert in session.scalars(alike.order_by(Alert.id))}
    edits, rewritten = Edits(commits, culprit), set()
    for case in search.cases:
        series = session.get_one(Series, case.series_id)
        finding = _finding(case, good, culprit, edits.name_at(series, culprit))  # First: a restart would waste an id.
        known = grouping.alert_for(cause, series.kernel, case.bad_build, map(_known, reversed(alerts.values())))
        if known:
            alert = alerts[known.id]
        else:
            alert = Alert(project_id=series.project_id, kind=search.kind, state=AlertState.OPEN, findings=[])
            trail.add(session, alert, None)
        if known and alert.commit.position is None and alert.commit is not culprit:
            trail.add(session, alert, f"Its commit {alert.commit.short_sha} was rewritten as {culprit.short_sha}")
            rewritten.add(alert)
        if not known or cause.is_sharper_than(known.cause):
            alert.blame, alert.commit, alert.since, alert.submission = cause.blame, culprit, good, submission
        session.add(alert)
        _add_finding(commits, alert, series, finding, was_rewritten=alert in rewritten)
        alerts[alert.id] = alert
    _close_replaced(commits, search)


def _finding(case: SearchedCase, good: Commit | None, bad: Commit, kernel: str) -> Finding:
    size = asdict(case.size) if case.size else {}
    sides = {"good": good, "good_build": case.good_build, "bad": bad, "checked_build": case.bad_build}
    return Finding(**sides, **size, first_change=size.get("change"), checked_at=bad, kernel_then=kernel)


def _signature(commit: Commit) -> tuple[str, str]:
    return commit.author, commit.subject


def _known(alert: Alert) -> grouping.KnownAlert:
    cause = grouping.Cause(alert.blame, ref_to(alert.commit), ref_or_none(alert.since), _signature(alert.commit))
    kernels = {finding.series.kernel for finding in alert.findings}
    builds = {finding.checked_build for finding in alert.findings if finding.checked_build}
    return grouping.KnownAlert(alert.id, cause, kernels, builds)


def _extent(finding: Finding, series: Series) -> grouping.Extent:
    return grouping.Extent(series.case.recipe_key, finding.change)


def _add_finding(
    commits: ProjectCommits, alert: Alert, series: Series, finding: Finding, *, was_rewritten: bool
) -> None:
    session, is_accepted = commits.session, alert.state is AlertState.ACCEPTED
    shown = (_extent(each, each.series) for each in alert.findings if each.is_accepted or not is_accepted)
    is_covered = grouping.is_covered(_extent(finding, series), shown)
    alert.findings = [each for each in alert.findings if each.series is not series]
    session.flush()
    finding.series = series
    alert.findings.append(finding)
    session.flush()

    is_unwatched = was_rewritten or alert.state is not AlertState.OPEN
    state = state_of(series, refs_to([series.latest, series.anchor]))
    if series.latest and grouping.is_fixed_already(alert.kind, finding.good_build, state):
        _mark_fixed(commits, finding, series.latest)
    elif alert.state is AlertState.FIXED or (is_unwatched and not is_covered):
        trail.reopen(session, alert, _WHY_REOPENED[alert.state])
    elif is_accepted:
        triage.accept(finding)


def _close_replaced(commits: ProjectCommits, search: RegressionSearch) -> None:
    """What a force-push took away is over, even if something else now slows or breaks the same cases."""
    alike = Finding.series_id.in_([case.series_id for case in search.cases]), Alert.kind == search.kind
    standing = select(Finding).join(Alert).join(Finding.bad).where(*alike, ~Finding.is_fixed)
    replaced = standing.where(Commit.position.is_(None), Commit.sha != search.culprit)
    for finding in commits.session.scalars(replaced).all():
        _mark_fixed(commits, finding, finding.bad)


def _mark_fixed(commits: ProjectCommits, finding: Finding, seen_at: Commit) -> None:
    finding.is_fixed, alert = True, finding.alert
    if finding.bad.position is not None:
        finding.fixed_by, is_range = commits.last_change(finding.checked_at, seen_at)
        finding.fixed_since = finding.checked_at if is_range else None
    if finding.change != finding.first_change:  # From now on it is known by what it was.
        finding.change, finding.change_low, finding.change_high = finding.first_change, None, None
    if trail.close_if_settled(alert):
        trail.add(commits.session, alert, _how_it_closed(alert))


def _how_it_closed(alert: Alert) -> str | None:
    if alert.state is AlertState.ACCEPTED:
        return "All but what had been accepted is fixed"
    if alert.fixed_by:
        return None
    return "Its commit has left main" if alert.commit.position is None else "It went with no change to the suite"
