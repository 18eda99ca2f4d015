"""Asks the device of a finished job further questions, as part of the same submission."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.suite.selection import Selection
from montfleet_server.alerts.leads import Lead, Size, Suspect
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Commit
from montfleet_server.runs.jobs import add_job
from montfleet_server.runs.models.jobs import Job, Priority, Purpose
from montfleet_server.runs.models.results import Result


@dataclass(frozen=True)
class Inquiry:
    """The job that is being analysed, and the means to follow it up."""

    commits: ProjectCommits
    job: Job

    @property
    def session(self) -> Session:
        return self.commits.session

    def series(self, suspect: Suspect) -> Series:
        return self.session.get_one(Series, suspect.series)

    def commit(self, sha: str | None) -> Commit | None:
        return self.commits.pin(sha) if sha else None

    def ask(self, purpose: Purpose, lead: Lead, head: Commit, base: Commit | None) -> None:
        cases = [case for suspect in lead.suspects for case in self.series(suspect).aliases]
        add_job(
            self.session,
            self.job.submission,
            self.job.device,
            head=head,
            base=base,
            selection=Selection(cases=cases),
            priority=Priority.FOLLOW_UP,
            purpose=purpose,
            lead=lead.model_dump(mode="json"),
        )

    def answers(self, lead: Lead) -> Iterator[tuple[Suspect, Result | None]]:
        """None where the job's head lacks the case, or cannot run it."""
        results = self.session.scalars(select(Result).where(Result.job_id == self.job.id))
        by_case = {result.case: result for result in results if result.verdict.judges_the_head}
        for suspect in lead.suspects:
            yield suspect, next(filter(None, map(by_case.get, self.series(suspect).aliases)), None)


def size_of(result: Result) -> Size:
    return Size.model_validate(result, from_attributes=True)


def suspect_in(series: Series, result: Result) -> Suspect:
    old, new = result.base_build, result.build
    return Suspect(series=series.id, origin_build=old, good_build=old, bad_build=new, size=size_of(result))
