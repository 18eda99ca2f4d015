"""Results against their targets, as Markdown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.verdicts.trials import Result, Truth
from montfleet_core.judging.verdicts import Verdict

SECONDS_PER_CASE = 3
LARGEST_OVERSHOOT = 1.2  # A slow-down that came out larger than this shows nothing about the one intended.
_VERDICTS = (Verdict.SAME, Verdict.INCONCLUSIVE, Verdict.SLOWER, Verdict.FASTER)


@dataclass(frozen=True)
class Targets:
    slow_down: float
    counts: dict[Truth, int]  # The fewest comparisons that can show each target.

    def title(self, truth: Truth) -> str:
        return {
            Truth.EQUAL: "equal instructions",
            Truth.SLOWER: f"{self.slow_down:.0%} slower",
            Truth.RARE: "2% once in 2,000 calls",
        }[truth]


def errors(truth: Truth, results: Sequence[Result]) -> tuple[int, float]:
    """How many of these results went against the truth, and how many may."""
    if truth is Truth.EQUAL:
        return sum(each.verdict in (Verdict.SLOWER, Verdict.FASTER) for each in results), len(results) / 1000
    if truth is Truth.SLOWER:
        found = sum(each.verdict is Verdict.SLOWER and each.seconds <= SECONDS_PER_CASE for each in results)
        return len(results) - found, len(results) / 20
    return sum(each.verdict is Verdict.SAME for each in results), 0


def select(results: Sequence[Result], truth: Truth, tool: str = "montfleet") -> list[Result]:
    return [each for each in results if each.truth is truth and each.tool == tool]


def misses(truth: Truth, results: Sequence[Result]) -> bool:
    made, allowed = errors(truth, results)
    return made > allowed


def render(results: Sequence[Result], targets: Targets) -> str:
    heads = ["Head", "Tool", "Cases", *(f"`{each}`" for each in _VERDICTS), "Errors", "Target"]
    heads += "Median change", "Median time", "Longest"
    rows = [heads, ["---"] * 2 + ["--:"] * (len(heads) - 2)]
    for truth in Truth:
        for tool in "montfleet", "hyperfine":
            if chosen := select(results, truth, tool):
                rows.append([targets.title(truth), tool, *_figures(truth, chosen, targets)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _figures(truth: Truth, results: Sequence[Result], targets: Targets) -> list[str]:
    verdicts, seconds = Counter(each.verdict for each in results), [each.seconds for each in results]
    return [
        f"{len(results):,}",
        *(f"{verdicts[verdict]:,}" for verdict in _VERDICTS),
        f"{errors(truth, results)[0]:,}",
        _standing(truth, results, targets),
        f"{median(each.change for each in results):+.2%}",
        f"{median(seconds):.2f} s",
        f"{max(seconds):.2f} s",
    ]


def _standing(truth: Truth, results: Sequence[Result], targets: Targets) -> str:
    if misses(truth, results):
        return "**missed**"
    if truth is Truth.SLOWER and median(each.change for each in results) > LARGEST_OVERSHOOT * targets.slow_down:
        return "too large a change"
    return "met" if len(results) >= targets.counts[truth] else "too few cases"
