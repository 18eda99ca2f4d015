"""What was found in each build's machine code. The latest word stands, since an upgraded agent may see more."""

from collections.abc import Iterable

from sqlalchemy import tuple_
from sqlalchemy.orm import Session

from montfleet_core.judging.checks import AnalysedBuild, Properties
from montfleet_server.db.bulk import insert_rows
from montfleet_server.runs.models.results import StoredAnalysis


def store(session: Session, device_id: int, analyses: Iterable[AnalysedBuild]) -> None:
    latest = {(each.build, each.input_bound, each.output_bound): each for each in analyses}.values()
    rows = [
        {"device_id": device_id, **each.model_dump(exclude={"properties"}), **vars(each.properties)} for each in latest
    ]
    if not rows:
        return
    statement = insert_rows(StoredAnalysis, rows)
    changes = {name: statement.excluded[name] for name in (*Properties.model_fields, "profiles")}
    stored = tuple_(*(getattr(StoredAnalysis, name) for name in changes))
    is_news = stored.is_distinct_from(tuple_(*changes.values()))
    session.connection().execute(statement.on_conflict_do_update("analyses_pkey", set_=changes, where=is_news))
