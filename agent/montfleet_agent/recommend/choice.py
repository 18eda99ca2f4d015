"""From rankings on several devices to one kernel: that whose worst slow-down, against each device's best, is least."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Status
from montfleet_core.judging.ranking import TIE_MARGIN
from montfleet_core.model import Model
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import form_name, is_library
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.manifest import Reduction, Variant
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import WIDE_ARITHMETIC, Target

ONLY_WIDE_ARITHMETIC = "nothing to recommend without wide arithmetic, which --allow-wide-arithmetic admits"


class NoChoice(UserError):
    pass


class Form(Model):
    """A variant of a kernel."""

    kernel: str
    variant: str

    @classmethod
    def of(cls, row: BenchRow) -> "Form":
        return cls(kernel=row.kernel, variant=row.variant)

    def __str__(self) -> str:
        return form_name(self.kernel, self.variant)


class Cost(Model):
    """A kernel's time on one device, beside that of the best of some kernels there."""

    device: str
    ns_per_op: float
    best: Form
    best_ns_per_op: float
    slowdown: float  # 0.01 means 1% slower.


class Choice(Model):
    winner: Form
    costs: list[Cost]  # On each device that gives times.
    proof_costs: list[Cost]  # Beside each device's fastest kernel that lacks only a proof, if that was asked for.
    checked_on: list[str]  # The emulators, which give none.
    tied_with: list[Form]
    eligible: int
    reductions: list[Reduction]  # Those among the eligible.


def needs_wide_arithmetic(variant: Variant) -> bool:
    return WIDE_ARITHMETIC in variant.settings.targets.get(Target.WASM32, ())


class Pool(Model):
    """Which reductions may compete, beside the branch-free one, and whether wide arithmetic may."""

    branching: bool = False
    lazy: bool = False
    wide_arithmetic: bool = False

    def withholds_from_wasm(self, recipe: Recipe, selection: Selection) -> bool:
        """One browser that has wide arithmetic says nothing of a site's visitors, so it must be asked for."""
        is_asked_for = self.wide_arithmetic or bool(selection.kernels)
        return needs_wide_arithmetic(recipe.variant) and not is_asked_for

    def admits(self, reduction: Reduction) -> bool:
        if reduction is Reduction.LAZY:
            return self.lazy
        return self.branching or reduction is Reduction.BRANCH_FREE  # `reduced` gives no word on branches.

    def candidates(self, suite: Suite, selection: Selection) -> dict[Form, Recipe]:
        """On the selection's one field. A kernel that is asked for by name is never left out for its reduction."""
        selection.check_names(suite)
        by_kernel = defaultdict(list)
        for recipe in filter(selection.allows, suite.recipes.values()):
            by_kernel[recipe.kernel].append(recipe)
        if not by_kernel:
            raise UserError(f"{' and '.join(selection.kernels)}: no variant is named {' or '.join(selection.variants)}")
        found = []
        for recipes in by_kernel.values():
            named = [recipe for recipe in recipes if selection.kernels and selection.features(recipe)]
            found += [recipe for recipe in recipes if self.admits(recipe.variant.reduction)] or named
        if not found:
            raise UserError(
                'no kernel here declares reduction = "branch-free": '
                "widen the pool with --allow-branching or --allow-lazy, or name one with --kernel"
            )
        return {Form(kernel=recipe.kernel.name, variant=recipe.variant.name): recipe for recipe in found}


def features_of(variant: Variant) -> set[str]:
    return {f"{target} {feature}" for target, features in variant.targets.items() for feature in features}


def choose(
    rows: Sequence[BenchRow], passed_over: Mapping[Form, str], features: Mapping[Form, set[str]], *, needs_proof: bool
) -> Choice:
    """The rows share a field and a task. A form that is passed over cannot win, but can be a device's best."""
    devices = list(dict.fromkeys(row.device for row in rows))
    sound = [row for row in rows if row.status is Status.OK and not is_library(row.kernel)]
    by_form: dict[Form, dict[str, BenchRow]] = defaultdict(dict)
    for row in sound:
        by_form[Form.of(row)][row.device] = row
    eligible = {form: own for form, own in by_form.items() if len(own) == len(devices) and form not in passed_over}
    if not eligible:
        reasons = "".join(f". Passed over {form}: {reason}" for form, reason in passed_over.items())
        raise NoChoice(f"nothing to recommend: no eligible kernel passed the gate on {' and '.join(devices)}{reasons}")

    unproved = [own for own in eligible.values() if needs_proof and not all(row.proved for row in own.values())]
    eligible = {form: own for form, own in eligible.items() if own not in unproved}
    if not eligible:
        raise NoChoice(_nothing_is_proved(unproved, devices))

    bests = _fastest(sound, devices)
    if not bests and len(eligible) > 1:
        raise NoChoice(
            f"{len(eligible)} kernels passed the gate, but an emulator gives no time to choose by: "
            "add a real --device, or name one with --kernel and --variant"
        )

    def worst_first(form: Form) -> tuple[list[float], str]:
        slowdowns = [cost.slowdown for cost in _costs(eligible[form], bests)]
        return sorted(slowdowns, reverse=True), str(form)

    fastest, *others = sorted(eligible, key=worst_first)
    tied = [fastest, *(other for other in others if not _is_behind(eligible[other], eligible[fastest], bests))]
    # A batch kernel ties in a chain with the scalar code that it includes. That needs less of a CPU.
    winner = min((form for form in tied if features[form] <= features[fastest]), key=lambda form: len(features[form]))
    return Choice(
        winner=winner,
        costs=_costs(eligible[winner], bests),
        proof_costs=_costs(eligible[winner], _fastest([row for own in unproved for row in own.values()], devices)),
        checked_on=[device for device in devices if device not in bests],
        tied_with=[form for form in tied if form != winner],
        eligible=len(eligible),
        reductions=[each for each in Reduction if any(own[devices[0]].reduction is each for own in eligible.values())],
    )


def _nothing_is_proved(unproved: Sequence[Mapping[str, BenchRow]], devices: Sequence[str]) -> str:
    """It gives one reason, from the device with the fewest proofs."""
    device = min(devices, key=lambda each: sum(bool(own[each].proved) for own in unproved))
    example = min((own[device] for own in unproved if not own[device].proved), key=_time)
    return (
        f"nothing to recommend: no eligible kernel is proved on {' and '.join(devices)}. "
        f"For {Form.of(example)} on {device}, {example.proved_reason or 'no proof has been tried yet'}. "
        "To choose among kernels that are only tested, add --allow-unproved, or name one with --kernel"
    )


def _fastest(rows: Sequence[BenchRow], devices: Sequence[str]) -> dict[str, BenchRow]:
    """On each device that gives times."""
    return {
        device: min(timed, key=_time)
        for device in devices
        if (timed := [row for row in rows if row.device == device and row.ns_per_op is not None])
    }


def _time(row: BenchRow) -> float:
    return row.ns_per_op or math.inf


def _costs(own: Mapping[str, BenchRow], bests: Mapping[str, BenchRow]) -> list[Cost]:
    return [
        Cost(
            device=device,
            ns_per_op=_time(own[device]),
            best=Form.of(best),
            best_ns_per_op=_time(best),
            slowdown=_time(own[device]) / _time(best) - 1,
        )
        for device, best in bests.items()
    ]


def _is_behind(other: Mapping[str, BenchRow], winner: Mapping[str, BenchRow], bests: Mapping[str, BenchRow]) -> bool:
    """Whether its worst case is beyond the winner's by more than the margin of a tie, and by more than noise."""
    best_ns = {device: _time(best) for device, best in bests.items()}
    other_worst = max(_time(other[device]) / ns for device, ns in best_ns.items())
    winner_worst = max(_time(winner[device]) / ns for device, ns in best_ns.items())
    other_at_least = max((other[device].ns_low or 0) / ns for device, ns in best_ns.items())
    winner_at_most = max((winner[device].ns_high or math.inf) / ns for device, ns in best_ns.items())
    return math.log(other_worst / winner_worst) > TIE_MARGIN and other_at_least > winner_at_most
