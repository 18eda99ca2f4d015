"""A recommendation, as people read it."""

from rich.text import Text

from montfleet_agent.recommend.choice import Cost, Form
from montfleet_agent.recommend.recommendation import Recommendation
from montfleet_cli.terminal import print_table, results
from montfleet_core.reports.figures import nanoseconds, percent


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
    for cost in found.proof_costs:
        _say(_price_of_proof(cost))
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


def _price_of_proof(cost: Cost) -> str:
    rival = f"the fastest unproved kernel, {cost.best}, takes {nanoseconds(cost.best_ns_per_op)} ns"
    if cost.slowdown <= 0:
        return f"Asking for a proof costs no time on {cost.device}: {rival}."
    return f"Asking for a proof costs {percent(cost.slowdown)} on {cost.device}: {rival}. --allow-unproved admits it."


def _say(text: str) -> None:
    results.print(text, soft_wrap=True)
