"""Fills in the history of main's older commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from montfleet_core.model import Model
from montfleet_server.db.unlocked import restartable
from montfleet_server.fleet.models import Device
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.submitting import Question, ask
from montfleet_server.runs.watch import in_full, without_job


class LeftOut(Model):
    sha: str
    subject: str
    reason: str


@dataclass
class Backfill:
    queued: list[Submission] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def backfill(commits: ProjectCommits, count: int, devices: Sequence[Device]) -> Backfill:
    """Judges the last commits that touched the suite, oldest first, on each device that has not seen them."""
    commits.fetch()
    commits.read_ahead(shas := commits.suite_changes(None, commits.tip)[-count:])
    return restartable(commits.session, partial(_backfill, commits, shas, devices))


def _backfill(commits: ProjectCommits, shas: Sequence[str], devices: Sequence[Device]) -> Backfill:
    session, project = commits.session, commits.project
    commits.refresh()
    done, base = Backfill(), None
    for commit in map(commits.pin, shas):
        leave_out = partial(LeftOut, sha=commit.sha, subject=commit.subject)
        suite = suite_of(project, commit)
        if not suite.kernels:
            done.left_out.append(leave_out(reason=next(iter(suite.problems.values()))))
            continue
        judged = in_full(project) & (Submission.head_id == commit.id)
        if base:  # The first commit that was judged had no base, so what it changed is not yet known.
            judged &= Submission.base_id.is_not(None) & (Submission.base_id != commit.id)
        behind = without_job(session, devices, judged)
        if devices and not behind:
            done.left_out.append(leave_out(reason="these devices have judged it, or have it in their queues"))
        else:
            question = Question(project.main_branch, commit, base, True, Trigger.BACKFILL)
            done.queued.append(ask(commits, question, behind))
        base = commit
    return done
