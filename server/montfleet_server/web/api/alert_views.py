"""What the API shows of an alert."""

from datetime import datetime

from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.alerts import reading, wording
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.models import AlertState, Severity
from montfleet_server.db.dash import Record, Records
from montfleet_server.db.tables import Json
from montfleet_server.settings import Settings
from montfleet_server.web.endpoints import View


class FindingView(View):
    series: int
    device: str
    kernel: str
    variant: str
    field: str
    op: Op
    workload: Workload
    inputs: Inputs
    change: float | None
    change_low: float | None
    change_high: float | None
    reason: str
    first_change: float | None
    is_accepted: bool
    is_fixed: bool
    is_retired: bool  # Its device.


class EventView(View):
    state: AlertState
    person: str | None  # None: the service itself.
    note: str | None
    created_at: datetime | None


class AlertView(View):
    id: int
    url: str
    project: str
    state: AlertState
    severity: Severity
    kind: Verdict
    headline: str
    cause: str
    blame: Blame
    commit: str
    since: str | None
    fixed_by: str | None
    fixed_since: str | None  # If it is set, the fix may be any commit after it, up to `fixed_by`.
    fix: str | None
    retirement: str | None  # Set if only retired devices could close it.
    reason: str | None
    triaged_by: str | None
    submission: int
    reproduce: str
    created_at: datetime
    findings: list[FindingView]  # Worst first.
    trail: list[EventView]  # Oldest first.


_FINDING_COLUMNS = ", ".join(["alert_id", "series_id AS series", *sorted(FindingView.model_fields.keys() - {"series"})])


def views_of(session: Session, settings: Settings, alerts: Records) -> list[AlertView]:
    ids = [alert.id for alert in alerts]
    findings = reading.findings(session, *ids, columns=_FINDING_COLUMNS).dicts_by("alert_id")
    trails = reading.trail(session, *ids).dicts_by("alert_id")
    return [_view(settings, alert, findings[alert.id], trails[alert.id]) for alert in alerts]


def view_of(session: Session, settings: Settings, alert: Record) -> AlertView:
    return views_of(session, settings, [alert])[0]


def _view(settings: Settings, alert: Record, findings: list[Json], trail: list[Json]) -> AlertView:
    derived = {
        "url": settings.link(reading.path_of(alert.id)),
        "headline": wording.headline(alert),
        "cause": wording.cause(alert),
        "fix": wording.fix(alert),
        "retirement": wording.retirement(alert),
        "reproduce": wording.reproduction(alert),
        "commit": alert.sha,
        "submission": alert.submission_id,
        "findings": findings,
        "trail": trail,
    }
    return AlertView.model_validate({**alert._mapping, **derived})
