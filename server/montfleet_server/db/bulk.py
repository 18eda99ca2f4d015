"""Inserts many rows with one statement and one parameter, which is several times faster than binding each value."""

from collections.abc import Sequence

from pydantic_core import to_json
from sqlalchemy import JSON, Text, cast, func, literal, literal_column, select
from sqlalchemy.dialects.postgresql import Insert, insert

from montfleet_server.db.tables import Base, Json


def insert_rows(kind: type[Base], rows: Sequence[Json]) -> Insert:
    """There is at least one row, and all have the same keys. A value for a JSON column may be a pydantic model."""
    document, columns = cast(literal(to_json(rows).decode(), Text), JSON), list(rows[0])
    source = func.json_populate_recordset(literal_column(f"NULL::{kind.__tablename__}"), document)
    return insert(kind).from_select(columns, select(source.table_valued(*columns)))
