"""What a comparison can say before it builds anything: which kernels cannot be read, are gone, or promise less."""

from collections.abc import Iterator

from montfleet_core.judging.checks import Check, Status
from montfleet_core.judging.evidence import Evidence
from montfleet_core.suite.cases import Case
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.promises import weakening
from montfleet_core.suite.selection import Selection


def unreadable_kernels(base: Suite | None, head: Suite, selection: Selection) -> Iterator[Evidence]:
    for kernel, problem in selection.problems_in(head).items():
        inherited = base.problems.get(kernel) if base else None
        yield Evidence(
            case=Case.of_unreadable(kernel),
            head=Check(status=Status.FAILED, reason=problem),
            base=Check(status=Status.FAILED, reason=inherited) if inherited else None,
        )


def dropped_recipes(base: Suite, head: Suite, selection: Selection) -> Iterator[Evidence]:
    """Those of the base's that have no build in the head to answer for them."""
    for old in base.recipes.values():
        if not old.is_offered or head.problem_with([old.kernel.name]):
            continue
        asked = Recipe(head.successor(old.kernel.name) or old.kernel, old.variant, old.field)
        new = head.recipes.get(asked.key)
        if not selection.allows(asked) or (new and selection.allows(new)):
            continue
        weakened, tasks = weakening(old, head), selection.tasks_for(asked)
        if not selection.features(asked):
            tasks = tasks[:1] if weakened else []
        for task in tasks:
            yield Evidence(case=Case.of(asked.key, task), head=None, weakened=weakened)
