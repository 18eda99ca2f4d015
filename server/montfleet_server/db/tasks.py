"""Asks for background work. worker.py does it."""

from enum import StrEnum

import procrastinate
from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast, column, exists, table, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session


class BackgroundTask(StrEnum):
    """Each takes the id of one row, and is harmless to repeat."""

    ANALYSE_JOB = "analyse_job"
    WATCH_PROJECT = "watch_project"
    ANNOUNCE_ALERTS = "announce_alerts"
    DELIVER = "deliver"
    JUDGE_PULL_REQUEST = "judge_pull_request"
    ANSWER_RUN_REQUEST = "answer_run_request"
    CATCH_UP_WITH_FORGE = "catch_up_with_forge"
    REPORT_TO_FORGE = "report_to_forge"


class TryLater(Exception):
    """Another party is not ready. What the task wrote is kept, and it runs again."""

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds


_QUEUE = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())  # Never opened: it borrows connections.
_TASKS = table("procrastinate_jobs", column("task_name"), column("args", JSONB)).c


def is_waiting(session: Session, task: BackgroundTask, subject: int, *, due_only: bool = False) -> bool:
    query = """select 1 from procrastinate_jobs
               where status = 'todo' and task_name = :task and args->>'subject' = :subject
                 and (not :due_only or scheduled_at is null or scheduled_at <= now())
               limit 1"""
    return session.scalar(text(query), {"task": task.value, "subject": str(subject), "due_only": due_only}) is not None


def has_tries_left(task: BackgroundTask, subject: SQLColumnExpression[int]) -> ColumnElement[bool]:
    """The worker deletes a task when it is done, and when it gives up on it."""
    return exists().where(_TASKS.task_name == task.value, _TASKS.args["subject"].astext == cast(subject, Text))


def defer(session: Session, task: BackgroundTask, subject: int, *, seconds: int = 0) -> None:
    """On the caller's transaction, so the task exists if and only if its cause was committed."""
    connection = session.connection().connection.driver_connection
    delay = {"seconds": seconds} if seconds else None
    # A fetch may hang for minutes, and must not take up more than one of the workers while it does.
    lock = f"{task} {subject}" if task is BackgroundTask.WATCH_PROJECT else None
    _QUEUE.configure_task(task.value, connection=connection, schedule_in=delay, lock=lock).defer(subject=subject)
