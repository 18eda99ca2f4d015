"""An alert in words, alike in the API, on pages and in messages."""

import shlex

from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.reports.figures import interval, percent
from montfleet_core.suite.cases import Inputs, form_name
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.alerts.models import Alert, Finding


def headline(alert: Alert) -> str:
    worst = alert.worst
    others = len({finding.series.kernel for finding in alert.findings}) - 1
    who = worst.series.kernel + (f" and {others} more are" if others else " is")
    if alert.kind is Verdict.SLOWER:
        return f"{who} {'up to ' * (len(alert.findings) > 1)}{worst.change or 0:.1%} slower"
    if worst.series.case.is_unreadable:
        return f"{who} unreadable"
    return f"{who} {'wrong' if alert.kind is Verdict.WRONG else 'failing'}"


def cause(alert: Alert) -> str:
    commit = f"{alert.commit.short_sha} ({alert.commit.subject}, by {alert.commit.author})"
    if alert.blame is Blame.COMMIT:
        return f"Caused by {commit}"
    if alert.since is None:
        return f"Already so at the first commit that was judged, {commit}"
    if alert.blame is Blame.CREEP:
        return f"Small steps after {alert.since.short_sha} passed the threshold at {commit}"
    return f"Caused after {alert.since.short_sha}, at or before {commit}"


def describe(finding: Finding) -> str:
    series, span = finding.series, interval(finding.change_low, finding.change_high, percent)
    size = finding.reason if finding.change is None else f"{percent(finding.change)} ({span or 'no interval'})"
    return (
        f"{form_name(series.kernel, series.variant)} {series.field} {series.case.task} on {series.device.name}: {size}"
    )


def reproduction(alert: Alert) -> str:
    """The command that shows the worst case, in a clone on that device's machine."""
    worst, project = alert.worst, alert.project
    series = worst.series
    if series.case.is_unreadable:
        return (
            shlex.join(["git", "checkout", worst.bad.short_sha])
            + " && "
            + shlex.join(["montfleet", "check", project.suite_folder])
        )
    options = {
        "--suite": project.suite_folder != DEFAULT_SUITE_FOLDER and project.suite_folder,
        "--threshold": project.threshold != DEFAULT_THRESHOLD and f"{project.threshold * 100:g}",
        "--kernel": series.kernel,
        "--variant": series.variant != "default" and series.variant,
        "--field": series.field,
        "--op": series.op,
        "--workload": series.workload,
        "--inputs": series.inputs is not Inputs.UNIFORM and series.inputs,
        "--device": series.device.local_name,
    }
    words = [word for flag, value in options.items() if value for word in (flag, str(value))]
    return shlex.join(["montfleet", "compare", (worst.good or worst.bad).short_sha, worst.bad.short_sha, *words])
