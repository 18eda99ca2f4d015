"""Scores against their targets, as Markdown."""

from collections.abc import Sequence

from benchmarks.peers.comparison import MUL_BATCH, MUL_CHAIN, RESULT_KINDS, SQR_CHAIN, TASKS, Score
from benchmarks.studies.page import table
from montfleet_core.protocol.devices import DeviceInfo
from montfleet_core.suite.cases import LIBRARY_PREFIX, form_name
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

TARGETS = {
    Target.X86_64: {MUL_CHAIN: 0.97, SQR_CHAIN: 0.88, MUL_BATCH: 0.85},
    Target.WASM32: {MUL_CHAIN: 0.80, SQR_CHAIN: 0.85, MUL_BATCH: 0.65},
}
_HEADERS = "Work", "Field", "Results", "Ours", "Fastest library", "Ours, ns", "Library, ns", "Limit, ns"


def render(device: DeviceInfo, scores: Sequence[Score]) -> str:
    setting = "; ".join(
        f"{key}: {value}" for key, value in device.environment.items() if key in ("cpu", "compiler", "browser")
    )
    # A branch-free row is left out where the fastest reduced kernel is itself branch-free.
    distinct = {(each.pair.task, each.pair.ours): each for each in reversed(scores)}.values()
    ordered = sorted(distinct, key=_place)
    rows = (_cells(score, TARGETS[device.target][score.pair.task]) for score in ordered)
    return f"**{device.name}** ({setting})\n\n{table([*_HEADERS, 'Ratio', 'Target'], rows, labels=5)}"


def _place(score: Score) -> tuple[int, int, int]:
    pair = score.pair
    return TASKS.index(pair.task), pair.ours.field.modulus, RESULT_KINDS.index(pair.kind)


def _cells(score: Score, target: float) -> list[str]:
    pair, ratio = score.pair, score.ratio
    standing = "met" if ratio.high <= target else "**missed**" if ratio.low > target else "undecided"
    return [
        str(pair.task),
        pair.ours.field.name,
        pair.kind.name,
        _name(pair.ours),
        _name(pair.theirs),
        *(f"{ns:.1f}" for ns in (score.our_ns, score.their_ns, score.limit_ns)),
        f"{ratio.estimate:.3f} ± {max(ratio.high - ratio.estimate, ratio.estimate - ratio.low):.3f}",
        f"{target:.2f}, {standing}",
    ]


def _name(recipe: Recipe) -> str:
    return form_name(recipe.kernel.name.removeprefix(LIBRARY_PREFIX), recipe.variant.name)
