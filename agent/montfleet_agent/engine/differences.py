"""`diff`: how the head's machine code differs from the base's. Nothing is run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.judging.checks import Check
from montfleet_core.reports.diffs import DiffLine, compare_texts, symbols_of
from montfleet_core.reports.profiles import describe_profile
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.locating import Sides
from montfleet_core.suite.selection import Selection


@dataclass(frozen=True)
class Difference:
    recipe: Recipe
    device: str
    remark: str = ""  # Why it has no symbols to show.
    is_problem: bool = False
    profiles: Mapping[str, str] = field(default_factory=dict)  # How each task's changed.
    symbols: Mapping[str, list[DiffLine]] = field(default_factory=dict)  # Those that changed.


def differences(workbench: Workbench, sides: Sides, selection: Selection) -> Iterator[Difference]:
    """One for each build that the head touched, on the fields that `compare` times."""
    selection.refuse_new_problems(None, sides.head)
    sides.base.require_readable(selection.kernels)
    selection.check_names(sides.base, sides.head)
    for new in sides.head.recipes.values():
        if not (selection.allows(new) and selection.times_field(new)):
            continue
        old = sides.base.counterpart(new)
        if old is None or workbench.fingerprint(old) != workbench.fingerprint(new):
            workbench.progress(f"building {new}")
            yield _difference(workbench, old, new)


def _difference(workbench: Workbench, old: Recipe | None, new: Recipe) -> Difference:
    device = workbench.device.info.name
    if old is None:
        return Difference(new, device, "only the head has it")
    base, head = workbench.build(old), workbench.build(new)
    for side, built in ("head", head), ("base", base):
        if isinstance(built, Check):
            return Difference(new, device, f"in the {side}: {built.reason}", is_problem=built.status.is_fault)
    assert isinstance(base, Build)
    assert isinstance(head, Build)
    if base.hash == head.hash:
        return Difference(new, device, "the same machine code as the base")
    try:
        before, after = (symbols_of(listing_of(each, workbench.device.info.target)) for each in (base, head))
    except CannotFollow as reason:
        return Difference(new, device, str(reason), is_problem=True)
    names = [name for name in {**after, **before} if before.get(name) != after.get(name)]
    lines = compare_texts(tuple((before.get(name, ""), after.get(name, "")) for name in names))
    old_profiles, new_profiles = (workbench.analyses.analyse(each).profiles for each in (base, head))
    return Difference(
        new,
        device,
        remark="" if names else "only the harness differs, or where functions lie, or code that is never reached",
        profiles={task: describe_profile(each, old_profiles.get(task)) for task, each in new_profiles.items()},
        symbols=dict(zip(names, lines, strict=True)),
    )
