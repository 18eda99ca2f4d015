"""Reads the `dash` views. The API, the pages and Grafana all do, so they cannot disagree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import Row, text
from sqlalchemy.orm import Session

from montfleet_server.db.tables import MAX_ID, Json
from montfleet_server.errors import NotFound

Record: TypeAlias = Row[*tuple[Any, ...]]
Records: TypeAlias = Sequence[Record]


class Table(list[Record]):
    """Rows that know their columns, even when there are no rows."""

    def __init__(self, found: Iterable[Record] = (), columns: Iterable[str] = ()) -> None:
        super().__init__(found)
        self.columns = list(columns)

    def dicts(self) -> Iterator[Json]:
        """Several times quicker than each row's own mapping."""
        return (dict(zip(self.columns, row, strict=True)) for row in self)

    def dicts_by(self, column: str) -> Mapping[object, list[Json]]:
        """In their order, and without that column. A value that no row has gives an empty list."""
        groups = defaultdict(list)
        for row in self.dicts():
            groups[row.pop(column)].append(row)
        return groups


def rows(session: Session, query: str, where: Mapping[str, object] | None = None, **values: object) -> Table:
    """`{where}` in the query becomes a test of each column that has a value, or a list of values."""
    given = {column: value for column, value in (where or {}).items() if value not in (None, "")}
    tests = [f"{name} = ANY(:{name})" if isinstance(given[name], list) else f"{name} = :{name}" for name in given]
    session.flush()  # Plain SQL does not see what the session has yet to write.
    result = session.execute(text(query.format(where=" AND ".join(tests) or "true")), given | values)
    return Table(result.all(), result.keys())


def one(session: Session, view: str, noun: str, number: int, columns: str = "*") -> Record:
    for row in rows(session, f"SELECT {columns} FROM dash.{view} WHERE id = :id", id=number):
        return row
    raise NotFound(f"there is no {noun} {number}")


def choices(session: Session, view: str, columns: Sequence[str], where: Mapping[str, object]) -> dict[str, list[str]]:
    """The values that each column takes, for a page's filters."""
    names = ", ".join(columns)
    found = rows(session, f"SELECT {names} FROM dash.{view} WHERE {{where}} GROUP BY GROUPING SETS ({names})", where)
    return {name: sorted(row[index] for row in found if row[index]) for index, name in enumerate(columns)}


@dataclass(frozen=True)
class Sheet:
    """One page of a longer list."""

    rows: Table
    number: int
    has_more: bool


def sheet(session: Session, query: str, where: Mapping[str, object], number: int, size: int) -> Sheet:
    found = rows(session, f"{query} LIMIT {size + 1} OFFSET :skipped", where, skipped=(number - 1) * size)
    return Sheet(Table(found[:size], found.columns), number, len(found) > size)


def newest(
    session: Session,
    view: str,
    where: Mapping[str, object],
    size: int,
    before: int = MAX_ID,
    columns: str = "*",
    test: str = "true",
    **values: object,
) -> Sheet:
    """For a list that grows without end, where an offset would grow slow. `test` is SQL that takes `values`."""
    query = f"SELECT {columns} FROM dash.{view} WHERE {{where}} AND ({test}) AND id < :before ORDER BY id DESC"
    found = rows(session, f"{query} LIMIT {size + 1}", where, before=before, **values)
    return Sheet(Table(found[:size], found.columns), 1, len(found) > size)
