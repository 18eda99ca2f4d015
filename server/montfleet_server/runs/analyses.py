"""What was found in each build's machine code. The latest word stands, since an upgraded agent may see more."""

from collections.abc import Iterable
from functools import cache

from sqlalchemy import tuple_
from sqlalchemy.dialects.postgresql import Insert
from sqlalchemy.orm import Session

from montfleet_core.judging.checks import AnalysedBuild, Properties
from montfleet_server.db import bulk
from montfleet_server.runs.models.results import StoredAnalysis


def store(session: Session, device_id: int, analyses: Iterable[AnalysedBuild]) -> None:
    latest = {(each.build, each.input_bound, each.output_bound): each for each in analyses}.values()
    rows = [
        {"device_id": device_id, **each.model_dump(exclude={"properties"}), **vars(each.properties)} for each in latest
    ]
    if rows:
        bulk.write(session, _storing(*rows[0]), rows)


@cache
def _storing(*columns: str) -> Insert:
    statement = bulk.inserting(StoredAnalysis, columns)
    changes = {name: statement.excluded[name] for name in (*Properties.model_fields, "profiles")}
    stored = tuple_(*(getattr(StoredAnalysis, name) for name in changes))
    is_news = stored.is_distinct_from(tuple_(*changes.values()))
    return statement.on_conflict_do_update("analyses_pkey", set_=changes, where=is_news)
