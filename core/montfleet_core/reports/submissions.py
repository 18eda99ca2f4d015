"""A submission's report, as the API gives it."""

from datetime import datetime
from enum import StrEnum

from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.model import Model
from montfleet_core.reports.rows import CompareRow


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_over(self) -> bool:
        return self not in (State.QUEUED, State.RUNNING)


class Side(StrEnum):
    HEAD = "head"
    BASE = "base"


class Untrusted(Model):
    """A commit or an upload that no branch or tag of the project had when it was submitted."""

    side: Side
    sha: str
    subject: str
    author: str
    diff_url: str  # All that it changes in the suite, against a trusted commit.

    @property
    def name(self) -> str:
        return f"{self.side} {self.sha[:10]}"


class JobReport(Model):
    id: int
    device: str
    purpose: str
    state: str
    activity: str
    error: str | None
    is_required: bool


class Receipt(Model):
    id: int
    state: State
    outcome: Outcome | None  # None until it is known.
    outcome_reason: str | None
    url: str
    project: str
    ref: str
    head: str
    base: str | None
    subject: str
    trigger: str
    on_main: bool
    submitted_by: str | None  # None if it came from main, or from a pull request whose author is not known.
    awaits_approval: bool
    approved_by: str | None
    error: str | None
    notes: list[str] = []  # How it was judged, where that is not as usual.
    created_at: datetime
    finished_at: datetime | None


class Report(Receipt):
    untrusted: list[Untrusted]
    jobs: list[JobReport]
    counts: dict[Verdict, int]
    results: list[CompareRow]  # Worst first.

    @property
    def submitter_and_approver(self) -> str:
        approval = f" Approved by {self.approved_by}." if self.approved_by else ""
        return f"Submitted by {self.submitted_by or f'a {self.trigger}'}.{approval}"

    @property
    def delays(self) -> list[str]:
        """While no job runs: the devices that it is waiting for, and why."""
        if self.state.is_over or any(job.state in ("running", "analysing") for job in self.jobs):
            return []
        queued = [job for job in self.jobs if job.state == "queued"]
        awaited = [job for job in queued if job.is_required] or queued
        return list(dict.fromkeys(f"waiting for {job.device}: {job.activity}" for job in awaited if job.activity))

    @property
    def headline(self) -> str:
        """One line that counts what was not measured too."""
        if self.awaits_approval:
            return "waiting for an admin to approve " + " and ".join(f"the {each.name}" for each in self.untrusted)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        if self.outcome is Outcome.FAILED:
            return f"{self.outcome}: {counts}"
        status = f"{self.outcome}: {self.outcome_reason}" if self.outcome else str(self.state)
        return f"{status} ({counts})" if counts else status


class ComparisonReport(Model):
    """What `compare` found."""

    outcome: Outcome
    outcome_reason: str
    notes: list[str] = []
    results: list[CompareRow]  # Worst first.
