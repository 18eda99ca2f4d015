"""A page's rows, as a file."""

import csv
import io
from enum import StrEnum
from typing import Annotated

from fastapi import Query, Response
from pydantic_core import to_json, to_jsonable_python

from montfleet_server.db.dash import Table
from montfleet_server.web.pages.site import HEADERS

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # Also at full width.


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"


Download = Annotated[Format | None, Query(alias="format")]


def export(rows: Table, name: str, kind: Format) -> Response:
    """`name` goes into a header, so it is never a user's text."""
    items = to_jsonable_python(list(rows.dicts()))
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    if kind is Format.JSON:
        return Response(to_json({"items": items}), headers=headers, media_type="application/json")
    table = io.StringIO()
    # Text is always quoted, so a spreadsheet that splits at semicolons finds no new cell in it.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([rows.columns, *(map(_cell, item.values()) for item in items)])
    return Response(table.getvalue(), headers=headers, media_type="text/csv")


def _cell(value: object) -> object:
    if isinstance(value, dict | list):
        return to_json(value).decode()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_STARTS_A_FORMULA) else value
