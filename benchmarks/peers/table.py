"""Results as Markdown: one run in full, or every CPU's side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from benchmarks.peers.comparison import BRANCH_FREE
from benchmarks.peers.contests import CONTESTS, HEADLINE
from benchmarks.peers.results import Results, Row
from benchmarks.studies.page import cell, table
from montfleet_core.suite.cases import Task, Workload

_HEADERS = "Device", "Work", "Field", "Results", "Ours", "Fastest library", "Ours, ns", "Library, ns", "Limit, ns"
_OTHER_HEADERS = "Fields", "Operation", *map(str.capitalize, Workload)
_NOT_TIMED = "not timed"


def in_full(run: Results) -> str:
    return (
        f"{run.cpu}: {run.setting}\n\n{table([*_HEADERS, 'Ratio', '95% interval'], map(_cells, run.results), labels=6)}"
    )


def _cells(row: Row) -> list[str]:
    words = row.device, str(row.task), row.field, row.results, row.ours or "", row.library or ""
    times = (cell(ns, ".3g") for ns in (row.our_ns, row.library_ns, row.limit_ns))
    return [*words, *times, f"{row.ratio:.3f}", f"{cell(row.ratio_low, '.3f')} to {cell(row.ratio_high, '.3f')}"]


def every_contest(runs: Sequence[Results]) -> str:
    others = (
        f"On the `{device}` of {run.cpu}:\n\n{table(_OTHER_HEADERS, rows, labels=2)}"
        for run in runs
        for device in _devices([run])
        if (rows := list(_other_rows(run, device)))
    )
    cpus = defaultdict[str, list[str]](list)
    for run in runs:
        cpus[run.setting].append(run.cpu)
    settings = "\n".join(f"- **{' and '.join(names)}**: {setting}" for setting, names in cpus.items())
    return "\n\n".join((headline(runs), settings, *others))


def headline(runs: Sequence[Results]) -> str:
    timed = [run for run in runs if any(_headline_rows([run]))]
    return table(["Device", "Work", *(run.cpu for run in timed)], _headline_rows(timed), labels=2)


def _devices(runs: Sequence[Results]) -> list[str]:
    return list(dict.fromkeys(row.device for run in runs for row in run.results))


def _headline_rows(runs: Sequence[Results]) -> Iterator[list[str]]:
    for device, task in product(_devices(runs), HEADLINE.tasks):
        cells = [_ratios(run, device, task, HEADLINE.fields) for run in runs]
        if any(cells):
            yield [device, str(task), *(each or _NOT_TIMED for each in cells)]


def _other_rows(run: Results, device: str) -> Iterator[list[str]]:
    """Only a contest's first row names its fields."""
    for contest in filter(lambda each: each is not HEADLINE, CONTESTS):
        fields = ", ".join(contest.fields)
        for op in contest.ops:
            cells = [_ratios(run, device, Task(op=op, workload=workload), contest.fields) for workload in Workload]
            if any(cells):
                yield [fields, op, *(each or _NOT_TIMED for each in cells)]
                fields = ""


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
