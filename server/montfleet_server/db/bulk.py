"""Writes many rows with one statement and one parameter, which is several times faster than binding each value.

Building a statement takes as long as running it, so callers keep theirs.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    JSON,
    CursorResult,
    Executable,
    Text,
    Update,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import Insert, insert
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value
from sqlalchemy.sql.selectable import TableValuedAlias

from montfleet_server.db.tables import Base, Entity, EntityT, Json


def inserting(kind: type[Base], columns: Iterable[str]) -> Insert:
    """For `write`."""
    names = list(columns)
    return insert(kind).from_select(names, select(_given_rows(kind, names)))


def write(session: Session, statement: Executable, rows: Sequence[Json]) -> CursorResult[*tuple[Any, ...]]:
    """A value for a JSON column may be a pydantic model."""
    return session.connection().execute(statement, {"rows": to_json(rows).decode()})


def update_all(session: Session, changes: Mapping[EntityT, Json], *relationships: str) -> None:
    """Sets the same columns of each entity, in the session too. Name the relationships that hang on them."""
    if not changes:
        return
    session.flush()
    first, columns = next(iter(changes.items()))
    rows = [{"id": entity.id, **values} for entity, values in changes.items()]
    write(session, _updating(type(first), *columns), rows)
    for entity, values in changes.items():
        if loaded := [name for name in relationships if name in vars(entity)]:
            session.expire(entity, loaded)
        for column, value in values.items():
            set_committed_value(entity, column, value)


@cache
def _updating(kind: type[Entity], *columns: str) -> Update:
    given = _given_rows(kind, ["id", *columns]).c
    return update(kind).where(kind.id == given.id).values({column: given[column] for column in columns})


def _given_rows(kind: type[Base], columns: Sequence[str]) -> TableValuedAlias:
    document = cast(bindparam("rows", type_=Text), JSON)
    return func.json_populate_recordset(literal_column(f"NULL::{kind.__tablename__}"), document).table_valued(*columns)
