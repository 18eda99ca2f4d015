"""Which builds fail a check that requires proofs."""

from collections.abc import Iterable

from montfleet_core.judging.checks import Status
from montfleet_core.reports.rows import CheckRow


def lacking_proof(rows: Iterable[CheckRow], exceptions: Iterable[str]) -> list[CheckRow]:
    """An exception covers the builds that have each of its words as their kernel, variant, field or device."""
    excepted = [set(words) for each in exceptions if (words := each.lower().split())]
    unproved = (row for row in rows if row.status is Status.OK and not row.proved)
    return [row for row in unproved if not any(words <= _names_of(row) for words in excepted)]


def _names_of(row: CheckRow) -> set[str]:
    return {name.lower() for name in (row.kernel, row.variant, row.field, row.device)}
