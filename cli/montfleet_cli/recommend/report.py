"""A recommendation, as programs and people read it."""

from collections.abc import Sequence

from rich.text import Text

from montfleet_agent.recommend.choice import Choice, Cost, Form
from montfleet_cli.recommend.delivery import Delivery
from montfleet_cli.terminal import print_table, results
from montfleet_core.reports.figures import nanoseconds, percent
from montfleet_core.suite.cases import Case, Task


class PassedOver(Form):
    reason: str


class Recommendation(Case):
    how_chosen: str
    costs: list[Cost]
    checked_on: list[str]
    tied_with: list[Form]
    passed_over: list[PassedOver]
    caveats: list[str]
    export: Delivery | None


def how_chosen(choice: Choice, task: Task, commits: Sequence[str]) -> str:
    """With no figure in it, since an export carries it and must be reproducible."""
    timed = [cost.device for cost in choice.costs]
    where, rivals = ", ".join(timed), f"{choice.eligible} {' or '.join(choice.reductions)} kernels"
    if choice.eligible == 1:
        text = f"The only eligible kernel, for {task}" + f" on {where}" * bool(timed)
    elif len(timed) == 1:
        text = f"The fastest of {rivals}, for {task} on {where}"
    else:
        text = f"The least worst-case slow-down of {rivals}, for {task} on {where}"
    if commits:
        text += f", by the fleet's rankings at {', '.join(commit[:12] for commit in commits)}"
    return f"{text}." + f" Checked, but not timed, on {', '.join(choice.checked_on)}." * bool(choice.checked_on)


def print_recommendation(found: Recommendation) -> None:
    winner = Form(kernel=found.kernel, variant=found.variant)
    results.print(Text.assemble(f"For {found.field}, use ", (str(winner), "bold green"), "."), soft_wrap=True)
    _say(found.how_chosen)
    if found.tied_with:
        _say(f"The lead is a tie with {', '.join(map(str, found.tied_with))}: another run may name one of those.")
    results.print()
    if found.costs:
        headers = "device", ">ns", "the device's best", ">its ns", ">slow-down"
        print_table(None, headers, map(_cost_line, found.costs))
    for each in found.passed_over:
        _say(f"Passed over {each}: {each.reason}.")
    for caveat in found.caveats:
        _say(f"- {caveat}")
    if found.export:
        _say(f"\nWrote {found.export.path}, which passed the gate on {', '.join(found.export.gated_on)}.")
        for device, reason in found.export.rejected_on.items():
            results.print(f"It does not pass on {device}: {reason}", style="bold red", soft_wrap=True)


def _cost_line(cost: Cost) -> list[str]:
    times = nanoseconds(cost.ns_per_op), str(cost.best), nanoseconds(cost.best_ns_per_op)
    return [cost.device, *times, percent(cost.slowdown) if cost.slowdown else "none"]


def _say(text: str) -> None:
    results.print(text, soft_wrap=True)
