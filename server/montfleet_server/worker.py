"""Does the tasks. Any number of workers may run, and one that dies loses nothing."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper

import procrastinate
from procrastinate.jobs import Job as QueuedTask
from sqlalchemy import select
from sqlalchemy.orm import Session, sessionmaker

from montfleet_server.access.grafana import evict_overstayers
from montfleet_server.alerts.analysis import analyse
from montfleet_server.alerts.trail import note_retired_devices
from montfleet_server.db.isolation import on_its_own
from montfleet_server.db.tasks import BackgroundTask, TryLater, defer, is_waiting
from montfleet_server.db.unlocked import restartable
from montfleet_server.forges.catching_up import CATCH_UP_SECONDS, catch_up
from montfleet_server.forges.commands import answer_run_request
from montfleet_server.forges.merge_queue import watch_merge_queue
from montfleet_server.forges.models import ForgeLink
from montfleet_server.forges.pulls import judge_pull_request
from montfleet_server.forges.reporting import report_to_forge
from montfleet_server.notifications.announcing import announce_alerts, announce_silence
from montfleet_server.notifications.sending import deliver
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Project
from montfleet_server.retention import thin
from montfleet_server.runs.sweep import sweep
from montfleet_server.runs.watch import watch
from montfleet_server.settings import Settings

CONCURRENCY = 4
LONGEST_WAIT_SECONDS = 900
MAX_ATTEMPTS = 100  # About a day. Notifications are tried until they arrive.
_RESTART_SECONDS = 2
_log = logging.getLogger(__name__)


def _watch_project(session: Session, settings: Settings, project_id: int) -> None:
    commits = ProjectCommits(session, settings, session.get_one(Project, project_id))
    watch(commits)
    if commits.project.fetch_error is None:
        watch_merge_queue(commits)


def _ask_once(task: BackgroundTask, project_id: int, session: Session) -> None:
    if not is_waiting(session, task, project_id):
        defer(session, task, project_id)


_HANDLERS: Mapping[BackgroundTask, Callable[[Session, Settings, int], None]] = {
    BackgroundTask.ANALYSE_JOB: analyse,
    BackgroundTask.WATCH_PROJECT: _watch_project,
    BackgroundTask.ANNOUNCE_ALERTS: announce_alerts,
    BackgroundTask.DELIVER: deliver,
    BackgroundTask.JUDGE_PULL_REQUEST: judge_pull_request,
    BackgroundTask.ANSWER_RUN_REQUEST: answer_run_request,
    BackgroundTask.CATCH_UP_WITH_FORGE: catch_up,
    BackgroundTask.REPORT_TO_FORGE: report_to_forge,
}


class _Backoff(procrastinate.BaseRetryStrategy):
    def get_retry_decision(self, *, exception: BaseException, job: QueuedTask) -> procrastinate.RetryDecision | None:
        if job.attempts >= MAX_ATTEMPTS and job.task_name != BackgroundTask.DELIVER:
            return None
        asked = exception.seconds or 0 if isinstance(exception, TryLater) else 0
        # A project's later watches wait behind this one, and the next push may be what mends it.
        longest = 60 if job.task_name == BackgroundTask.WATCH_PROJECT else LONGEST_WAIT_SECONDS
        seconds = max(asked, min(2 ** min(job.attempts, 16), longest))
        return procrastinate.RetryDecision(retry_in={"seconds": int(seconds)})


class Worker:
    def __init__(self, settings: Settings, sessions: sessionmaker[Session]) -> None:
        self._settings, self._sessions = settings, sessions

    def do(self, task: BackgroundTask, subject: int) -> None:
        with self._sessions.begin() as session:
            later = restartable(session, partial(self._try, session, task, subject))
        if later:
            raise later

    def _try(self, session: Session, task: BackgroundTask, subject: int) -> TryLater | None:
        try:
            _HANDLERS[task](session, self._settings, subject)
        except TryLater as later:
            return later
        return None

    def make_rounds(self, timestamp: int) -> None:
        """Each minute. A project that webhooks keep up to date is still looked at hourly, for its schedule."""
        is_on_the_hour, settings = timestamp % 3600 < 60, self._settings
        with self._sessions() as session:
            projects = session.execute(select(Project.id, Project.polls).order_by(Project.id)).all()
            linked = set(session.scalars(select(ForgeLink.project_id)))
        steps = dict[str, Callable[[Session], object]]()
        for number, polls in projects:
            if polls or is_on_the_hour:
                steps[f"asking to watch project {number}"] = partial(_ask_once, BackgroundTask.WATCH_PROJECT, number)
            if number in linked and timestamp % CATCH_UP_SECONDS < 60:
                steps[f"asking to catch up on project {number}"] = partial(
                    _ask_once, BackgroundTask.CATCH_UP_WITH_FORGE, number
                )
            steps[f"announcing alerts of project {number}"] = partial(
                announce_alerts, settings=settings, project_id=number
            )
        steps["noting alerts on retired devices"] = note_retired_devices
        steps["announcing silent agents"] = partial(announce_silence, settings=settings)
        steps["ending Grafana's long queries"] = evict_overstayers
        if settings.sample_days:
            steps["dropping old samples"] = partial(thin, days=settings.sample_days)
        for name, step in steps.items():
            on_its_own(self._sessions, name, step)

    async def run(self) -> None:
        """Until it is cancelled. Procrastinate's worker ends when the database goes away, so it is started again."""
        while True:
            try:
                async with self._queue().open_async() as queue:
                    await queue.run_worker_async(
                        concurrency=CONCURRENCY,
                        install_signal_handlers=False,
                        delete_jobs="always",
                        abort_job_polling_interval=3600,  # Nothing here aborts a task.
                        shutdown_graceful_timeout=5,
                    )
            except Exception as error:
                _log.warning("the worker stopped, and will start again: %s", error)
            await asyncio.sleep(_RESTART_SECONDS)

    def _queue(self) -> procrastinate.App:
        url = self._settings.database_url.get_secret_value()
        queue = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url, min_size=1, max_size=4))

        async def tidy(timestamp: int) -> None:
            for stalled in await queue.job_manager.get_stalled_jobs():
                await queue.job_manager.retry_job(stalled)
            await asyncio.to_thread(sweep, self._sessions)

        for task in BackgroundTask:
            queue.task(name=task, retry=_Backoff())(update_wrapper(partial(self.do, task), self.do))
        queue.periodic(cron="* * * * *")(queue.task(name="rounds", queueing_lock="rounds")(self.make_rounds))
        queue.periodic(cron="* * * * * */15")(queue.task(name="tidy", queueing_lock="tidy")(tidy))
        return queue
