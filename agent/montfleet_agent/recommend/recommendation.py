"""From candidates to a recommendation: the winner, why it won, what to know of it, and its export."""

from collections.abc import Mapping

from montfleet_agent.devices.device import Progress
from montfleet_agent.recommend.candidates import Candidates
from montfleet_agent.recommend.caveats import caveats
from montfleet_agent.recommend.choice import Choice, Cost, Form, choose, features_of
from montfleet_agent.recommend.export.amalgamation import CannotJoin
from montfleet_agent.recommend.export.body import joined_sources
from montfleet_agent.recommend.export.output import ExportRequest, WrittenExport, write_export
from montfleet_core.judging.checks import Status
from montfleet_core.suite.cases import Case
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe


class PassedOver(Form):
    reason: str


class Recommendation(Case):
    how_chosen: str
    costs: list[Cost]
    proof_costs: list[Cost]
    checked_on: list[str]
    tied_with: list[Form]
    passed_over: list[PassedOver]
    caveats: list[str]
    export: WrittenExport | None


def recommend_from(
    candidates: Candidates, request: ExportRequest | None, progress: Progress, *, needs_proof: bool
) -> Recommendation:
    """Raises NoChoice."""
    unexportable = _unexportable(candidates.recipes)
    barred = {**unexportable, **candidates.passed_over} if request else candidates.passed_over
    sound = {Form.of(row) for row in candidates.rows if row.status is Status.OK}
    passed_over = {form: reason for form, reason in barred.items() if form in sound}
    features = {form: features_of(recipe.variant) for form, recipe in candidates.recipes.items()}
    choice = choose(candidates.rows, passed_over, features, needs_proof=needs_proof)

    recipe = candidates.recipes[choice.winner]
    contract = recipe.contract
    assert isinstance(contract, Contract)  # It passed the gate.
    how_chosen = _how_chosen(choice, candidates, needs_proof)
    winners_rows = [row for row in candidates.rows if Form.of(row) == choice.winner]
    warnings = list(caveats(recipe.variant, contract, winners_rows))
    if obstacle := unexportable.get(choice.winner):
        warnings.append(f"--output would pass it over: {obstacle}.")

    written = None
    if request:
        devices = candidates.find_gate_devices()
        written = write_export(request, recipe, contract, how_chosen, warnings, devices, progress)
    case = Case.of(recipe.key, candidates.task)
    return Recommendation(
        **dict(case),
        how_chosen=how_chosen,
        costs=choice.costs,
        proof_costs=choice.proof_costs,
        checked_on=choice.checked_on,
        tied_with=choice.tied_with,
        passed_over=[PassedOver(**dict(form), reason=reason) for form, reason in passed_over.items()],
        caveats=warnings,
        export=written,
    )


def _unexportable(recipes: Mapping[Form, Recipe]) -> dict[Form, str]:
    """With the reason."""
    reasons = {}
    for form, recipe in recipes.items():
        try:
            if isinstance(recipe.contract, Contract):
                joined_sources(recipe, recipe.contract)
        except CannotJoin as reason:
            reasons[form] = f"it cannot be one C file, since {reason}"
    return reasons


def _how_chosen(choice: Choice, candidates: Candidates, needs_proof: bool) -> str:
    """With no figure in it, since an export carries it and must be reproducible."""
    timed_on = [cost.device for cost in choice.costs]
    proved = "proved " if needs_proof else ""
    eligible = f"{choice.eligible} {proved}{' or '.join(choice.reductions)} kernels"
    if choice.eligible == 1:
        text = f"The only eligible {proved}kernel"
    elif len(timed_on) == 1:
        text = f"The fastest of {eligible}"
    else:
        text = f"The least worst-case slow-down of {eligible}"
    text += f", for {candidates.task}"
    if timed_on:
        text += f" on {', '.join(timed_on)}"
    if candidates.commits:
        short_commits = [commit[:12] for commit in candidates.commits]
        text += f", by the fleet's rankings at {', '.join(short_commits)}"
    if choice.checked_on:
        text += f". Checked, but not timed, on {', '.join(choice.checked_on)}"
    return f"{text}."
