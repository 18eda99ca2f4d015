"""Results as Markdown: one run in full, or every CPU's side by side."""

from collections.abc import Iterator, Sequence

from benchmarks.peers.comparison import BRANCH_FREE
from benchmarks.peers.contests import CONTESTS, HEADLINE, Contest
from benchmarks.peers.results import Results, Row
from benchmarks.studies.page import cell, table
from montfleet_core.suite.cases import Task

_HEADERS = "Device", "Work", "Field", "Results", "Ours", "Fastest library", "Ours, ns", "Library, ns", "Limit, ns"


def in_full(run: Results) -> str:
    return (
        f"{run.cpu}: {run.setting}\n\n{table([*_HEADERS, 'Ratio', '95% interval'], map(_cells, run.results), labels=6)}"
    )


def _cells(row: Row) -> list[str]:
    words = row.device, str(row.task), row.field, row.results, row.ours or "", row.library or ""
    times = (cell(ns, ".3g") for ns in (row.our_ns, row.library_ns, row.limit_ns))
    return [*words, *times, f"{row.ratio:.3f}", f"{cell(row.ratio_low, '.3f')} to {cell(row.ratio_high, '.3f')}"]


def every_contest(runs: Sequence[Results]) -> str:
    sections = (f"{_caption(contest)}\n\n{_by_cpu(runs, contest)}" for contest in CONTESTS)
    settings = "\n".join(f"- **{run.cpu}**: {run.setting}" for run in runs)
    return "\n\n".join((*sections, settings))


def headline(runs: Sequence[Results]) -> str:
    return _by_cpu(runs, HEADLINE)


def _caption(contest: Contest) -> str:
    work = "Products" if contest.ops == HEADLINE.ops else "Further operations"
    return f"**{work} on {', '.join(contest.fields)}**"


def _by_cpu(runs: Sequence[Results], contest: Contest) -> str:
    timed = [run for run in runs if any(_rows([run], contest))]
    return table(["Device", "Work", *(run.cpu for run in timed)], _rows(timed, contest), labels=2)


def _rows(runs: Sequence[Results], contest: Contest) -> Iterator[list[str]]:
    for device in dict.fromkeys(row.device for run in runs for row in run.results):
        for task in contest.tasks:
            cells = [_ratios(run, device, task, contest.fields) for run in runs]
            if any(cells):
                yield [device, str(task), *(each or "not timed" for each in cells)]


def _ratios(run: Results, device: str, task: Task, fields: Sequence[str]) -> str | None:
    wanted = device, task, BRANCH_FREE.name
    ratios = {row.field: row.ratio for row in run.results if (row.device, row.task, row.results) == wanted}
    if ratios.keys().isdisjoint(fields):
        return None
    return ", ".join(_ratio(ratios.get(field)) for field in fields)


def _ratio(ratio: float | None) -> str:
    """A loss is bold."""
    if ratio is None:
        return "-"
    return f"**{ratio:.2f}**" if round(ratio, 2) > 1 else f"{ratio:.2f}"
