"""Runs a query without Grafana, expanding its macros as Grafana's PostgreSQL data source does."""

import re
from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg.rows import dict_row

from dashboards.queries import Json, Query

POINTS_ACROSS = 200
LEAST_INTERVAL_SECONDS = 60


def expand(query: Query, end: datetime) -> str:
    def call(macro: re.Match[str]) -> str:
        start_literal, end_literal = f"'{end - query.span:%FT%T.%fZ}'", f"'{end:%FT%T.%fZ}'"
        match [macro[1], *map(str.strip, macro[2].split(","))]:
            case ["__timeFilter", column]:
                return f"{column} BETWEEN {start_literal} AND {end_literal}"
            case ["__timeFrom", ""]:
                return start_literal
            case ["__timeTo", ""]:
                return end_literal
            case ["__timeGroupAlias", column, "$__interval"]:
                seconds = max(int(query.span.total_seconds()) // POINTS_ACROSS, LEAST_INTERVAL_SECONDS)
                return f'floor(extract(epoch from {column})/{seconds})*{seconds} AS "time"'
        raise ValueError(f"{query.name}: {macro[0]} is no macro that is known here")

    sql = re.sub(r"\$(\w+)\(([^)]*)\)", call, query.sql)
    if left := re.search(r"\$[\w{]\S*", sql):
        raise ValueError(f"{query.name}: {left[0]} was not filled in")
    return sql


def run_on(connection: psycopg.Connection[Any], query: Query, end: datetime | None = None) -> list[Json]:
    sql = expand(query, end or datetime.now(UTC))
    return connection.cursor(row_factory=dict_row).execute(sql, prepare=False).fetchall()
