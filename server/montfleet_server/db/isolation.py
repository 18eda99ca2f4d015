"""For background work over many rows, where one that fails must not keep the rest from their turn."""

import logging
from collections.abc import Callable

from sqlalchemy.orm import Session, sessionmaker

_log = logging.getLogger(__name__)


def on_its_own(sessions: sessionmaker[Session], name: str, step: Callable[[Session], object]) -> None:
    """In a transaction of its own. A failure is logged, and the step is left for the next time round."""
    try:
        with sessions.begin() as session:
            step(session)
    except Exception:
        _log.exception("%s failed", name)
