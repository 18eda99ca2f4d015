"""What a job's head has done to the code that a finding is about."""

from collections import Counter
from collections.abc import Mapping

from montfleet_core.suite.kernels import Suite
from montfleet_server.alerts.models import Finding
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Commit
from montfleet_server.projects.suites import suite_of


class Edits:
    """Each answer is worked out once, however many of a kernel's cases ask."""

    def __init__(self, commits: ProjectCommits, head: Commit) -> None:
        self._commits, self._head = commits, head
        self._suites: dict[Commit, Suite] = {}
        self._undone: dict[tuple[str, Commit | None, Commit], float] = {}

    def touch(self, finding: Finding) -> bool:
        """Whether the kernel's files have changed since the finding was last checked."""
        before = finding.checked_at
        is_later = before.order < self._head.order
        return is_later and self._files(finding.series, before) != self._files(finding.series, self._head)

    def undo(self, finding: Finding) -> float:
        """The share of the lines that its commit added or removed which are now as they were before."""
        key = finding.series.kernel, finding.good, finding.bad
        if key not in self._undone:
            is_reverted = self._commits.is_reverted(finding.bad.sha, self._head.sha)
            self._undone[key] = 1 if is_reverted else self._share_of_lines_undone(finding)
        return self._undone[key]

    def name_at(self, series: Series, commit: Commit) -> str:
        suite = self._suite(commit)
        names = (each.kernel for each in series.aliases)
        return next((name for name in names if name in suite.kernels or name in suite.problems), series.kernel)

    def _share_of_lines_undone(self, finding: Finding) -> float:
        commits = finding.good or finding.bad, finding.bad, self._head
        good, bad, head = (self._lines(finding.series, commit) for commit in commits)
        added, removed = bad - good, good - bad
        undone = (added & (bad - head)) + (removed & (head - bad))
        return undone.total() / max(added.total() + removed.total(), 1)

    def _lines(self, series: Series, commit: Commit) -> Counter[bytes]:
        return Counter(line.strip() for text in self._files(series, commit).values() for line in text.splitlines())

    def _files(self, series: Series, commit: Commit) -> Mapping[str, bytes]:
        """Its own go by their bare names, so that a renaming is no edit. If it has none, the whole suite's count."""
        suite, name = self._suite(commit), self.name_at(series, commit)
        shared = suite.kernels[name].sources.files if name in suite.kernels else {}
        paths = [path for path in suite.bundle.files if path.startswith(f"{name}/") or path in shared]
        return {path.removeprefix(f"{name}/"): suite.bundle.files[path] for path in paths or suite.bundle.files}

    def _suite(self, commit: Commit) -> Suite:
        if commit not in self._suites:
            self._suites[commit] = suite_of(self._commits.project, commit)
        return self._suites[commit]
