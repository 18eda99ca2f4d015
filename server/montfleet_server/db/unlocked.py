"""Keeps slow work, such as reading what a user wrote, out from under row locks.

Code deep in a transaction cannot know what locks it holds. So when it needs such work, the transaction goes back to a
savepoint, which frees them. The work is done, and the code runs again and finds the answer.
"""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from sqlalchemy.orm import Session

from montfleet_core.errors import UserError

T = TypeVar("T")


class _Needed(Exception):
    def __init__(self, key: Hashable, work: Callable[[], object]) -> None:
        self.key, self.work = key, work


def restartable(session: Session, action: Callable[[], T]) -> T:
    """Call it before any lock is taken. `action` may run several times, and only the last leaves a trace."""
    while True:
        session.info["may_hold_locks"] = True
        try:
            with session.begin_nested():
                return action()
        except _Needed as needed:
            key, work = needed.key, needed.work
        finally:
            session.info["may_hold_locks"] = False
        _do(session, key, work)


def unlocked(session: Session, key: Hashable, work: Callable[[], T]) -> T:
    """What `work` returns or refuses with. It runs once for each key in a session."""
    if key not in _answers(session):
        if session.info.get("may_hold_locks"):
            raise _Needed(key, work)
        _do(session, key, work)
    if isinstance(answer := _answers(session)[key], UserError):
        raise answer
    return cast(T, answer)


def _do(session: Session, key: Hashable, work: Callable[[], object]) -> None:
    try:
        _answers(session)[key] = work()
    except UserError as refusal:
        _answers(session)[key] = refusal


def _answers(session: Session) -> dict[Hashable, object]:
    return cast(dict[Hashable, object], session.info.setdefault("answers", {}))
