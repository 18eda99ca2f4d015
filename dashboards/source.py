"""Queries to PostgreSQL, for which the SDK has no builder."""

from textwrap import dedent
from typing import Literal

from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.runtime import UnknownDataquery
from grafana_foundation_sdk.models.common import DataSourceRef

from dashboards import SOURCE_TYPE, SOURCE_UID

SOURCE = DataSourceRef(type_val=SOURCE_TYPE, uid=SOURCE_UID)
MARKED_DEVICE = "device || CASE WHEN is_retired THEN ' (retired)' ELSE '' END"


def tidy(sql: str) -> str:
    return dedent(sql).strip()


class Sql(Builder[UnknownDataquery]):
    def __init__(self, sql: str, shape: Literal["table", "time_series"] = "table") -> None:
        self.model = {
            "refId": "A",
            "datasource": SOURCE.to_json(),
            "editorMode": "code",
            "rawQuery": True,
            "format": shape,
            "rawSql": tidy(sql),
        }

    def build(self) -> UnknownDataquery:
        return UnknownDataquery(self.model)


def chosen(variable: str) -> str:
    """The id in a variable, or null if it has no options."""
    return f"NULLIF(${{{variable}:sqlstring}}, '')::bigint"


def any_of(variable: str) -> str:
    """Unlike IN, this is still SQL when the variable has no options."""
    return f"ANY(ARRAY[${{{variable}:sqlstring}}]::bigint[])"
