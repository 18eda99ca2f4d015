"""An alert in words, alike in the API, on pages and in messages. It takes rows of `dash.alerts` and `dash.findings`."""

import shlex

from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.reports.figures import interval, percent
from montfleet_core.suite.cases import DEFAULT_VARIANT, EVERY_FIELD, WHOLE_SUITE, Inputs
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.db.dash import Record


def is_unreadable(row: Record) -> bool:
    """Whether it is about a manifest that cannot be read, and so about no one case."""
    return bool(row.field == EVERY_FIELD)


def headline(alert: Record) -> str:
    worst = "the suite" if alert.kernel == WHOLE_SUITE else alert.kernel
    if alert.kernels > 1:
        return f"{worst} and {alert.kernels - 1} more are {_complaint(alert)}"
    return f"{worst} is {_complaint(alert)}"


def cause(alert: Record) -> str:
    commit = f"{_short(alert.sha)} ({alert.subject}, by {alert.author})"
    if alert.blame == Blame.COMMIT:
        return f"Caused by {commit}"
    if alert.since is None:
        return f"Already so at the first commit that was judged, {commit}"
    if alert.blame == Blame.CREEP:
        return f"Small steps after {_short(alert.since)} passed the threshold at {commit}"
    return f"Caused after {_short(alert.since)}, at or before {commit}"


def fix(alert: Record) -> str | None:
    if alert.fixed_since:
        return f"Fixed after {_short(alert.fixed_since)}, at or before {_short(alert.fixed_by)}"
    return f"Fixed by {_short(alert.fixed_by)}" if alert.fixed_by else None


def retirement(alert: Record) -> str | None:
    if not alert.only_on_retired:
        return None
    devices = ", ".join(alert.only_on_retired)
    return (
        f"All that is left of it is on retired devices ({devices}), so no commit can close it: accept it, or resume one"
    )


def describe(finding: Record) -> str:
    case = finding.kernel if is_unreadable(finding) else f"{finding.form} {finding.field} {finding.task}"
    return f"{case} on {finding.device}: {_size(finding)}"


def reproduction(alert: Record) -> str:
    """The command that shows the worst case, in a clone on that device's machine."""
    bad = _short(alert.bad)
    if is_unreadable(alert):
        return f"git checkout {bad} && montfleet check {shlex.quote(alert.suite_folder)}"
    good = _short(alert.good or alert.bad)
    return shlex.join(["montfleet", "compare", good, bad, *_options_for_worst_case(alert)])


def _complaint(alert: Record) -> str:
    if alert.kind == Verdict.SLOWER:
        size = f"{alert.change or 0:.1%} slower"
        return f"up to {size}" if alert.findings > 1 else size
    if alert.kind == Verdict.WRONG:
        return "wrong"
    return "unreadable" if is_unreadable(alert) else "failing"


def _size(finding: Record) -> str:
    if finding.change is None:
        return str(finding.reason)
    span = interval(finding.change_low, finding.change_high, percent)
    return f"{percent(finding.change)} ({span or 'no interval'})"


def _options_for_worst_case(alert: Record) -> list[str]:
    words = []
    if alert.suite_folder != DEFAULT_SUITE_FOLDER:
        words += ["--suite", alert.suite_folder]
    if alert.threshold != DEFAULT_THRESHOLD:
        words += ["--threshold", f"{alert.threshold * 100:g}"]
    words += ["--kernel", alert.kernel_then]
    if alert.variant != DEFAULT_VARIANT:
        words += ["--variant", alert.variant]
    words += ["--field", alert.field, "--op", alert.op, "--workload", alert.workload]
    if alert.inputs != Inputs.UNIFORM:
        words += ["--inputs", alert.inputs]
    return [*words, "--device", alert.local_device]


def _short(sha: str) -> str:
    return sha[:10]
