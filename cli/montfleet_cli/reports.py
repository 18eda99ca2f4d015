"""Rows as people read them, and the exit status that they earn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from rich.padding import Padding
from rich.text import Text

from montfleet_cli.terminal import ExitStatus, notes, print_table, results
from montfleet_core.judging.checks import Status
from montfleet_core.judging.outcome import Outcome, conclude_checks
from montfleet_core.judging.profiles import profile_key
from montfleet_core.judging.verdicts import tally
from montfleet_core.reports.figures import interval, nanoseconds, percent
from montfleet_core.reports.profiles import describe_profile
from montfleet_core.reports.rows import BenchRow, CheckRow, CompareRow, Row
from montfleet_core.suite.cases import form_name
from montfleet_core.suite.manifest import Reduction

RowT = TypeVar("RowT", bound=Row)
KeyT = TypeVar("KeyT", bound=Hashable)

_STYLES = {
    "ok": "green",
    "faster": "green",
    "wrong": "bold red",
    "failed": "bold red",
    "slower": "red",
    "weakened": "red",
    "passed": "bold green",
    "incomplete": "bold yellow",
    "inconclusive": "yellow",
    "unanswered": "yellow",
    "skipped": "dim",
    "identical": "dim",
}
_FAULTS = ("wrong", "failed")  # As statuses and as verdicts.


def styled(word: str) -> Text:
    return Text(word, _STYLES.get(word, ""))


def _grouped(rows: Iterable[RowT], key: Callable[[RowT], KeyT]) -> dict[KeyT, list[RowT]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _name(row: Row) -> str:
    return form_name(row.kernel, row.variant)


def _print_counts(counts: Iterable[tuple[str, int]]) -> None:
    results.print(Text(", ").join(Text.assemble(f"{count} ", styled(word)) for word, count in counts))


def _print_faults(rows: Iterable[RowT], word: Callable[[RowT], str]) -> None:
    """Each fault once, however many cases share it."""
    for alike in _grouped(rows, lambda row: (row.kernel, row.reason)).values():
        first = alike[0]
        places = ", ".join(dict.fromkeys(f"{row.field} on {row.device}" for row in alike))
        results.print(Text.assemble(styled(word(first)), f" {_name(first)}: {first.reason}"), soft_wrap=True)
        results.print(f"  in {places}", style="dim", soft_wrap=True)
        if example := first.counterexample:
            results.print(f"  {example.call}, on {first.field}, with operands from: {example.family}")
            for label in "x", "y", "expected", "returned":
                results.print(f"  {label:>8} = {getattr(example, label)}", soft_wrap=True)
        if first.log:
            results.print(Padding(first.log.rstrip(), (0, 0, 0, 2), expand=False))
        results.print()


def _proved(rows: Sequence[Row]) -> str:
    count = sum(bool(row.proved) for row in rows)
    return "yes" if count == len(rows) else f"{count} of {len(rows)}" if count else "no"


def _constant_time(rows: Iterable[Row]) -> str:
    found = {row.constant_time for row in rows}
    return "no" if False in found else "unknown" if None in found else "yes"


def _print_properties(rows: Sequence[CheckRow], verbose: bool) -> None:
    """Each once for a kernel and device, by its first field."""
    remarks: dict[tuple[str, str, str], str] = {}
    for row in (row for row in rows if row.status is Status.OK):
        labelled = {"warning": row.warning, "not reentrant": row.reentrant_reason if row.reentrant is False else ""}
        if verbose:
            labelled["not proved"] = row.proved_reason
            labelled["not shown to be constant time"] = row.constant_time_reason
        for label, text in labelled.items():
            if text:
                remarks.setdefault((label, _name(row), row.device), text)
    for (label, name, device), text in remarks.items():
        results.print(f"{label}: {name} on {device}: {text}", style="yellow", soft_wrap=True)


def _print_profiles(rows: Sequence[CheckRow]) -> None:
    for row in rows:
        if row.profiles:
            results.print(_build_name(row), style="bold", soft_wrap=True)
            print_by_task({task: describe_profile(profile) for task, profile in row.profiles.items()})


def _print_changes_in_profiles(rows: Sequence[CompareRow]) -> None:
    for name, alike in _grouped((row for row in rows if row.change_in_profile), _build_name).items():
        results.print(name, style="bold", soft_wrap=True)
        print_by_task({profile_key(row.op, row.workload): row.change_in_profile for row in alike})


def _build_name(row: Row) -> str:
    return f"{_name(row)}, {row.field} on {row.device}"


def print_by_task(texts: Mapping[str, str]) -> None:
    """Tasks of which the same is said share a line."""
    tasks = defaultdict(list)
    for task in sorted(texts):
        tasks[texts[task]].append(task)
    for text, alike in tasks.items():
        results.print(f"  {', '.join(alike)}: {text}", soft_wrap=True)


def _print_skips(rows: Sequence[CheckRow | BenchRow]) -> None:
    skipped = _grouped((row for row in rows if row.status is Status.SKIPPED), lambda row: (row.device, row.reason))
    for (device, reason), alike in skipped.items():
        names = ", ".join(dict.fromkeys(map(_name, alike)))
        results.print(f"skipped on {device}: {names}: {reason}", style="dim", soft_wrap=True)


def print_check(rows: Sequence[CheckRow], verbose: bool) -> None:
    for device, own in _grouped(rows, lambda row: row.device).items():
        lines: list[list[str | Text]] = []
        for (name, status), alike in _grouped(own, lambda row: (_name(row), row.status)).items():
            if status is not Status.SKIPPED:
                lines.append(
                    [name, styled(status), _proved(alike), _constant_time(alike), " ".join(row.field for row in alike)]
                )
        lines.sort(key=lambda cells: str(cells[0]))
        print_table(f"The gate on {device}", ("kernel", "status", "proved", "constant time", "fields"), lines)
    _print_properties(rows, verbose)
    if verbose:
        _print_profiles(rows)
    _print_statuses(rows, verbose)


def print_missing_proofs(rows: Iterable[CheckRow]) -> None:
    for row in rows:
        notes.print(f"error: {_build_name(row)} is not proved: {row.proved_reason}", soft_wrap=True)


def print_rankings(rows: Sequence[BenchRow]) -> None:
    timed = [row for row in rows if row.ns_per_op is not None]
    for (device, field, task), ranked in _grouped(timed, lambda r: (r.device, r.field, r.case.task)).items():
        for lazy, kind in _grouped(ranked, lambda row: row.reduction is Reduction.LAZY).items():
            title = f"{device}, {field}, {task}" + ", lazy: results are not fully reduced" * lazy
            per = (
                "ns per step" if task.workload == "chain" else f"ns per {'product' if task.op.is_product else 'result'}"
            )
            headers = (
                ">#",
                "kernel",
                "reduction",
                "proved",
                "constant time",
                f">{per}",
                ">95% interval",
                ">relative",
                ">reach p",
            )
            print_table(title, headers, (_ranking_line(row, kind) for row in kind))


def print_bench(rows: Sequence[BenchRow], verbose: bool) -> None:
    print_rankings(rows)
    if checked := sum(row.status is Status.OK and row.ns_per_op is None for row in rows):
        results.print(f"{checked} cases passed the gate on an emulator, which reports no times.")
    _print_statuses(rows, verbose)


def _findings(row: Row) -> tuple[str, str]:
    """A ranking may come before its builds are analysed."""
    is_analysed = row.constant_time or row.constant_time_reason
    return (_proved([row]), _constant_time([row])) if is_analysed else ("not yet", "not yet")


def _ranking_line(row: BenchRow, kind: Sequence[BenchRow]) -> list[str]:
    is_tied = sum(other.rank == row.rank for other in kind) > 1
    bound = f" (< {row.output_bound:.3g}p)" if row.reduction is Reduction.LAZY else ""
    return [
        f"{'=' * is_tied}{row.rank}",
        _name(row) + (f" ({row.lanes} lanes)" if row.lanes != 1 else "") + " (plain form)" * row.is_plain,
        f"{row.reduction}{bound}",
        *_findings(row),
        nanoseconds(row.ns_per_op),
        interval(row.ns_low, row.ns_high, nanoseconds),
        f"{row.relative:.2f}x",
        "" if row.subtraction_rate is None else f"{row.subtraction_rate:.0%}",
    ]


def _print_statuses(rows: Sequence[CheckRow | BenchRow], verbose: bool) -> None:
    _print_faults((row for row in rows if row.status in _FAULTS), lambda row: row.status)
    counts = Counter(row.status for row in rows)
    if verbose or not counts[Status.OK]:
        _print_skips(rows)
    _print_counts((status, counts[status]) for status in Status if counts[status])
    if counts[Status.SKIPPED] and counts[Status.OK] and not verbose:
        results.print("--verbose says why each was skipped.", style="dim")


def print_comparison(rows: Sequence[CompareRow], verbose: bool) -> None:
    lists_all = verbose or not any(row.verdict.judges_the_head for row in rows)
    shown = [row for row in rows if lists_all or row.verdict.is_notable]
    for device, own in _grouped(shown, lambda row: row.device).items():
        headers = (
            "verdict",
            "kernel",
            "field",
            "task",
            ">change",
            ">interval",
            ">base ns",
            ">head ns",
            "why",
        )
        print_table(device, headers, map(_comparison_line, own))
    _print_changes_in_profiles(shown)
    _print_faults((row for row in rows if row.verdict in _FAULTS), lambda row: row.verdict)
    _print_counts(tally(row.verdict for row in rows).items())


def _comparison_line(row: CompareRow) -> list[str | Text]:
    return [
        styled(row.verdict),
        _name(row),
        row.field,
        str(row.case.task),
        percent(row.change),
        interval(row.change_low, row.change_high, percent),
        nanoseconds(row.base_ns_per_op),
        nanoseconds(row.ns_per_op),
        "see below" if row.verdict in _FAULTS else row.reason,
    ]


def print_notes(remarks: Iterable[str]) -> None:
    for remark in remarks:
        results.print(f"note: {remark}", soft_wrap=True)


def print_outcome(outcome: Outcome, reason: str) -> None:
    results.print(Text.assemble(styled(outcome), f": {reason}"), soft_wrap=True)


def status_of(outcome: Outcome | None) -> ExitStatus:
    """With no outcome yet, nothing is earned."""
    if outcome is Outcome.PASSED:
        return ExitStatus.ALL_IS_WELL
    return ExitStatus.KERNEL_AT_FAULT if outcome is Outcome.FAILED else ExitStatus.COULD_NOT_JUDGE


def status_of_builds(rows: Sequence[CheckRow | BenchRow]) -> ExitStatus:
    conclusion = conclude_checks(row.status for row in rows)
    if conclusion.outcome is Outcome.INCOMPLETE:
        notes.print(f"error: {conclusion.reason}")
    return status_of(conclusion.outcome)
