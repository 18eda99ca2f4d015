"""What the API shows of an alert."""

from datetime import datetime

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_server.alerts import wording
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.models import Alert, AlertState, Finding, Severity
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
    is_fixed: bool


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
    reason: str | None
    triaged_by: str | None
    submission: int
    reproduce: str
    created_at: datetime
    findings: list[FindingView]  # Worst first.


def view_of(alert: Alert, settings: Settings) -> AlertView:
    derived = {
        "url": settings.link(alert.path),
        "project": alert.project.name,
        "severity": alert.severity,
        "headline": wording.headline(alert),
        "cause": wording.cause(alert),
        "commit": alert.commit.sha,
        "since": alert.since and alert.since.sha,
        "fixed_by": alert.fixed_by and alert.fixed_by.sha,
        "submission": alert.submission_id,
        "reproduce": wording.reproduction(alert),
        "findings": list(map(_finding_view, alert.worst_first)),
    }
    return AlertView.model_validate(vars(alert) | derived)


def _finding_view(finding: Finding) -> FindingView:
    series = finding.series
    return FindingView.model_validate(
        vars(finding) | dict(series.case) | {"series": series.id, "device": series.device.name}
    )
