"""Shows the goal in every case. Where bounds alone do not, it splits the case further."""

from collections.abc import Iterator, Sequence

from montfleet_agent.analysis.proof.algebra.polynomials import Monomial
from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Budget
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.cases import cases_of
from montfleet_agent.analysis.proof.comparisons import assume_region
from montfleet_agent.analysis.proof.goal import Goal, NotShown
from montfleet_agent.analysis.proof.products import Path, Product
from montfleet_agent.analysis.proof.regions import Region

_MOST_OPEN_CARRIES = 24
_MOST_VALUES_OF_A_CARRY = 9


def proved_cases(product: Product, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[tuple[Path, Case]]:
    """Any operands are in one of them at least, for the path that they take. Raises NotShown or GiveUp."""
    for path, case in cases_of(product, goal, budget, splits_masks):
        yield from ((path, each) for each in _by_parts_of(path.region, case, path, goal))


def _by_parts_of(region: Region, case: Case, path: Path, goal: Goal) -> list[Case]:
    """Less is known of a whole region than of each of its halves."""
    within = case.copy()
    try:
        return _by_values_of(assume_region(within, region, goal.layout), within, path, goal)
    except Impossible:
        return []
    except NotShown:
        if len(region.boxes) == 1:
            raise
    return [each for half in region.halves() for each in _by_parts_of(half, case, path, goal)]


def _by_values_of(
    carries: Sequence[Monomial], case: Case, path: Path, goal: Goal, given: Sequence[Monomial] = ()
) -> list[Case]:
    """The simplex lets a carry be a fraction. So these, and any left over, are given each whole value in turn."""
    try:
        goal.show(case, path)
        return [case]
    except Impossible:
        return []
    except NotShown as raised:
        gap = raised
    new = sorted({*carries, *gap.left_over} - set(given))
    cuts = [(each, cut) for each in new if (cut := case.words.cut_of(each)) and _is_narrow(cut.carry)]
    if not cuts or len(gap.left_over) > _MOST_OPEN_CARRIES:
        raise gap
    (unknown, cut), *_ = cuts
    given = *given, unknown
    try:
        return [each for part in case.split_on(cut.carry) for each in _by_values_of(carries, part, path, goal, given)]
    except NotShown:
        raise gap from None


def _is_narrow(carry: Value) -> bool:
    return carry.high - carry.low < _MOST_VALUES_OF_A_CARRY
