"""Wakes the requests of waiting agents. They hold no connection: a replica has one LISTEN for all of them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

_CHANNEL = "montfleet_jobs"
_NOTIFY = select(func.pg_notify(_CHANNEL, bindparam("agent")))
_RECONNECT_SECONDS = 1
_log = logging.getLogger(__name__)


def wake(session: Session, agent_id: int) -> None:
    """Takes effect on every replica, when the transaction commits."""
    session.connection().execute(_NOTIFY, {"agent": str(agent_id)})  # With no flush, so that jobs are stored together.


class Wakeups:
    def __init__(self) -> None:
        self._waiting: dict[int, set[asyncio.Event]] = defaultdict(set)
        self.count = 0

    @contextmanager
    def subscribe(self, agent_id: int, since: int) -> Iterator[asyncio.Event]:
        """`since` is the count before the caller looked for work. A wakeup after that may have been its own."""
        self._waiting[agent_id].add(event := asyncio.Event())
        if self.count != since:
            event.set()
        try:
            yield event
        finally:
            self._waiting[agent_id].remove(event)

    async def listen(self, database_url: str) -> None:
        """Until it is cancelled."""
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(database_url, autocommit=True) as connection:
                    await connection.execute(f"LISTEN {_CHANNEL}")
                    self._set(*self._waiting)  # Anything may have happened while nobody listened.
                    async for notice in connection.notifies():
                        with suppress(ValueError):  # Any role can notify, even Grafana's.
                            self._set(int(notice.payload))
            except psycopg.OperationalError as error:
                _log.warning("lost the database, and will try again: %s", error)
                await asyncio.sleep(_RECONNECT_SECONDS)

    def _set(self, *agent_ids: int) -> None:
        self.count += 1
        for agent_id in agent_ids:
            for event in self._waiting[agent_id]:
                event.set()
