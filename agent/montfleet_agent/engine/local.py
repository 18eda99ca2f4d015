"""The engine on this machine's own devices, with no server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Progress
from montfleet_agent.devices.registry import canonical_name, open_device
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.news import news_in
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_core.judging.outcome import Cases, Run, conclude
from montfleet_core.judging.thresholds import Thresholds
from montfleet_core.judging.verdicts import judge
from montfleet_core.reports.rows import CompareRow
from montfleet_core.reports.submissions import ComparisonReport
from montfleet_core.suite.cases import Case
from montfleet_core.suite.locating import Sides
from montfleet_core.suite.selection import Selection


def open_workbenches(
    device_names: Sequence[str], progress: Progress, *, warnings_are_errors: bool = False, with_libraries: bool = False
) -> Iterator[Workbench]:
    """One after another: each device is closed before the next is opened."""
    libraries = InstalledLibraries().suite() if with_libraries else None
    builder = Builder.for_this_machine(warnings_are_errors=warnings_are_errors)
    for name in dict.fromkeys(map(canonical_name, device_names)):
        with open_device(name, builder) as device:
            yield Workbench(device, builder, partial(_say_where, progress, device.info.name), libraries)


def compare(
    workbenches: Iterable[Workbench],
    sides: Sides,
    selection: Selection,
    threshold: float | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> ComparisonReport:
    """A threshold that is given overrules those of the repository. Verdicts are announced as they are found."""
    selection.refuse_new_problems(sides.base, sides.head)
    selection.check_names(sides.base, sides.head)
    thresholds = Thresholds(default=threshold) if threshold else Thresholds.set_by(sides.settings)
    notes = [*sides.notes, *([] if threshold else thresholds.notes_on(sides.head))]
    rows = [row for workbench in workbenches for row in _compare_on(workbench, sides, selection, thresholds, announce)]
    judged = [Cases(row.verdict, 1, row.change_high, row.not_compared, row.kernel, row.threshold) for row in rows]
    conclusion = conclude(judged, Run(is_against_itself=sides.is_one_commit))
    rows.sort(key=lambda row: row.worst_first)
    return ComparisonReport(outcome=conclusion.outcome, outcome_reason=conclusion.reason, notes=notes, results=rows)


def _compare_on(
    workbench: Workbench, sides: Sides, selection: Selection, thresholds: Thresholds, announce: Callable[[str], None]
) -> Iterable[CompareRow]:
    info = workbench.device.info
    latest: dict[Case, CompareRow] = {}
    for findings in Comparison(workbench, sides.base, sides.head, selection, thresholds).run():
        for evidence in findings.evidence:
            row = CompareRow.of(evidence, judge(evidence, thresholds.for_evidence(evidence)), info.name, info.toolchain)
            when_timed = latest.get(evidence.case, findings).conditions
            latest[evidence.case] = row.model_copy(update={"conditions": when_timed})
        if news := news_in([latest[evidence.case] for evidence in findings.evidence]):
            announce(news)
    properties = workbench.analyses.properties_in(sides.head)
    return [_with_profiles(workbench, sides, row.with_properties(properties)) for row in latest.values()]


def _with_profiles(workbench: Workbench, sides: Sides, row: CompareRow) -> CompareRow:
    new = sides.head.recipes.get(row.case.recipe_key)
    old = sides.base.counterpart(new) if new else None
    return row.with_profiles(workbench.analyses.profiles_of(old), workbench.analyses.profiles_of(new))


def _say_where(progress: Progress, device: str, activity: str) -> None:
    progress(f"{device}: {activity}")
