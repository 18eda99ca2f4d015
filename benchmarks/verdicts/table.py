"""A run's results as a row of the table in docs/method.md."""

from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import median

from benchmarks.verdicts.trials import Result, Truth
from montfleet_core.judging.verdicts import Verdict

PAGE = Path(__file__).parents[2] / "docs" / "method.md"
DIFFERENT = Verdict.SLOWER, Verdict.FASTER
HEAD = (
    "| Setup | Threshold | Equal: called different | Shown `same` | Slow-down | Found | Rare cost found |\n"
    "|---|--:|--:|--:|--:|--:|--:|\n"
)


def has_erred(results: Sequence[Result]) -> bool:
    """Whether a verdict went against the truth. `inconclusive` never does."""
    untrue = {Truth.EQUAL: DIFFERENT}
    return any(each.verdict in untrue.get(each.truth, (Verdict.SAME, Verdict.FASTER)) for each in results)


def render_row(setup: str, threshold: float, results: Sequence[Result]) -> str:
    equal, slower, rare = ([each for each in results if each.truth is truth] for truth in Truth)
    cells = [setup, f"{threshold * 100:g}%", _share(equal, DIFFERENT), _share(equal, [Verdict.SAME]) + _time(equal)]
    cells.append(f"{median(each.change for each in slower):.2%}" if slower else "")
    cells += _share(slower, [Verdict.SLOWER]) + _time(slower), _share(rare, [Verdict.SLOWER])
    return f"| {' | '.join(cells)} |\n"


def with_row(page: str, row: str) -> str:
    """It replaces the row of the same setup and threshold, or comes last."""
    before, _, rest = page.partition(HEAD)
    table, _, after = rest.partition("\n\n")
    rows = {tuple(each.split("|")[1:3]): each for each in [*table.splitlines(), row.strip()]}
    return before + HEAD + "\n".join(rows.values()) + "\n\n" + after


def _share(results: Sequence[Result], verdicts: Collection[Verdict]) -> str:
    return f"{sum(each.verdict in verdicts for each in results):,}/{len(results):,}" if results else ""


def _time(results: Sequence[Result]) -> str:
    return f", {median(each.seconds for each in results):.2g} s" if results else ""
