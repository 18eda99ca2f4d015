"""What a comparison has just found, in one line, for whoever waits for its report."""

from collections.abc import Sequence

from montfleet_core.judging.verdicts import tally
from montfleet_core.reports.rows import CompareRow


def news_in(rows: Sequence[CompareRow]) -> str:
    """Empty unless one of them was timed against its base, or fails the run."""
    worth_telling = [row for row in rows if row.verdict.is_bad or row.change is not None]
    if not worth_telling:
        return ""
    first, *others = dict.fromkeys(" ".join(row.case.recipe_key).strip() for row in worth_telling)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in tally(row.verdict for row in worth_telling).items())
    builds = f"{first} and {len(others)} more" if others else first
    return f"{worth_telling[0].device}: {builds}: {counts}"
