"""What endpoints share: a transaction for each request, and paging."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Select
from sqlalchemy.orm import Session

from montfleet_server.db import dash
from montfleet_server.db.tables import MAX_ID, EntityT
from montfleet_server.settings import Settings

ItemT = TypeVar("ItemT")


def _transaction(request: Request) -> Iterator[Session]:
    with request.app.state.sessions.begin() as session:
        yield session


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


# The function scope commits before the response is sent, so an acknowledgement is never a lie.
Db = Annotated[Session, Depends(_transaction, scope="function")]
Config = Annotated[Settings, Depends(_settings)]
Id = Annotated[int, Path(ge=1, le=MAX_ID)]


class View(BaseModel):
    """What the API shows of a row."""

    model_config = ConfigDict(from_attributes=True)


class Page(View, Generic[ItemT]):
    items: list[ItemT]
    next: int | None = None  # Pass it as `before` for the next page.


@dataclass
class _Paging:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    before: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None

    def of(
        self, session: Session, kind: type[EntityT], query: Select[EntityT], show: Callable[[EntityT], ItemT]
    ) -> Page[ItemT]:
        """Newest first."""
        if self.before:
            query = query.where(kind.id < self.before)
        rows = session.scalars(query.order_by(kind.id.desc()).limit(self.limit + 1)).all()
        shown = rows[: self.limit]
        return Page(items=list(map(show, shown)), next=shown[-1].id if len(rows) > self.limit else None)

    def of_view(
        self,
        session: Session,
        view: str,
        where: Mapping[str, object],
        show: Callable[[dash.Record], ItemT],
        columns: str = "*",
    ) -> Page[ItemT]:
        """Newest first, from one of the views that the pages read too."""
        return self.of_view_at_once(session, view, where, lambda rows: list(map(show, rows)), columns)

    def of_view_at_once(
        self,
        session: Session,
        view: str,
        where: Mapping[str, object],
        show_all: Callable[[dash.Records], list[ItemT]],
        columns: str = "*",
    ) -> Page[ItemT]:
        """For items that would otherwise each need a query."""
        sheet = dash.newest(session, view, where, self.limit, self.before or MAX_ID, columns)
        return Page(items=show_all(sheet.rows), next=sheet.rows[-1].id if sheet.has_more else None)


Paging = Annotated[_Paging, Depends()]
