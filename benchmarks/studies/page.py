"""A study's report, and its place in docs/studies.md."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from montfleet_core.judging.checks import Status
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import form_name


@dataclass(frozen=True)
class Report:
    paragraphs: Sequence[str]  # Markdown.
    figure: Figure
    details: Sequence[str] = ()  # Printed, and left out of the page.


def cell(value: float | None, style: str = ".1f") -> str:
    return "" if value is None else format(value, style)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> str:
    """The first `labels` columns hold words, and the rest hold figures."""
    rule = ["---" if index < labels else "---:" for index in range(len(headers))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, rule, *rows))


def skipped(rows: Iterable[BenchRow]) -> list[str]:
    """A paragraph that accounts for empty cells, if any case was skipped."""
    lines = [
        f"- Skipped `{form_name(row.kernel, row.variant)}`: {row.reason}."
        for row in rows
        if row.status is Status.SKIPPED
    ]
    return ["\n".join(dict.fromkeys(lines))] if lines else []


def with_results(page: str, study: str, device: str, text: str) -> str:
    """The page with this device's results replaced, or else added after those of the study's other devices."""
    block = f"<!-- {study}/{device} -->\n{text}\n<!-- end -->"
    known = {found[1]: found for found in re.finditer(f"<!-- {study}/(.+?) -->.*?<!-- end -->", page, re.DOTALL)}
    if own := known.get(device):
        return page[: own.start()] + block + page[own.end() :]
    end = max(each.end() for each in known.values())
    return f"{page[:end]}\n\n{block}{page[end:]}"
