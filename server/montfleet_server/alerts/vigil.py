"""Holds each series of main to its anchor, and decides what deserves a closer look."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.protocol.devices import DeviceKind
from montfleet_server.alerts import bisection
from montfleet_server.alerts import records as records
from montfleet_server.alerts.followups import Inquiry, suspect_in
from montfleet_server.alerts.leads import Lead, Suspect
from montfleet_server.alerts.models import UNRESOLVED, Finding
from montfleet_server.history.models import Series
from montfleet_server.history.recording import Answers, last_sound_commit
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Purpose
from montfleet_server.runs.models.results import Result

_BROKEN = (Verdict.WRONG, Verdict.FAILED)
_NO_SLOWER = (Verdict.SAME, Verdict.IDENTICAL, Verdict.FASTER)


class Vigil:
    """Weighs the answers of one job, and then asks all the questions that they raise."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._head, self._base = inquiry, inquiry.job.head, inquiry.job.base
        self._questions: dict[tuple[Purpose, Verdict, Commit | None], dict[int, Suspect]] = defaultdict(dict)
        self._findings: dict[Series, list[Finding]] = defaultdict(list)
        for finding in records.standing_findings(inquiry.session, inquiry.commits.project.id, inquiry.job.device_id):
            self._findings[finding.series].append(finding)

    def after_judging(self, answers: Answers, nominees: Mapping[Series, Commit]) -> None:
        """`nominees` are series whose times stepped up, each with a commit from before the step."""
        for series, result in answers.items():
            if self._is_current(series):
                series.latest, series.latest_build = self._head, result.build
                if not self._weigh(series, result):
                    self._look_back_if_unsettled(series, result, nominees.get(series))
        if not self._inquiry.job.submission.filters:
            for series in self._findings.keys() - answers.keys():  # Removed, or checked only when it is touched.
                if self._is_current(series) and self._base is not self._head:
                    self._recheck(series, self._open_findings(series))
        self._ask()

    def after_looking_back(self, lead: Lead) -> None:
        for suspect, result in self._inquiry.answers(lead):
            series = self._inquiry.series(suspect)
            if result:
                self._weigh(series, result)
            elif self._is_current(series):
                for finding in self._findings[series]:
                    records.mark_fixed(finding, self._head)
        self._ask()

    def after_confirming(self, lead: Lead) -> None:
        """What a fresh run does not show again is dropped. Its series stays unsettled, so it is looked at again."""
        answers = [(self._inquiry.series(suspect), result) for suspect, result in self._inquiry.answers(lead)]
        confirmed = [(series, result) for series, result in answers if result and result.verdict is lead.kind]
        if lead.kind is Verdict.FASTER:
            for series, result in confirmed:
                if self._is_current(series):
                    series.move_anchor(self._head, result.build)
        elif confirmed:
            bisection.begin(self._inquiry, lead.of([suspect_in(series, result) for series, result in confirmed]))

    def _is_current(self, series: Series) -> bool:
        """An answer about an old commit says nothing about main as it is now."""
        return self._head.position is not None and (series.latest is None or series.latest.order <= self._head.order)

    def _open_findings(self, series: Series) -> list[Finding]:
        return [each for each in self._findings[series] if each.alert.state in UNRESOLVED and not each.is_fixed]

    def _weigh(self, series: Series, result: Result) -> bool:
        """Takes in one answer. Returns whether it started a search."""
        verdict = result.verdict
        if self._is_current(series):
            self._update_findings(series, result)
            if verdict not in _BROKEN and self._update_anchor(series, result):
                return True
        if not verdict.is_bad or self._is_known(series, verdict):
            return False
        origin = self._base
        if verdict in _BROKEN and not result.base_build:
            origin = last_sound_commit(self._inquiry.session, series, self._head) or self._base
        self._questions[Purpose.CONFIRM, verdict, origin][series.id] = suspect_in(series, result)
        return True

    def _is_known(self, series: Series, kind: Verdict) -> bool:
        """A slow-down is known if a finding lies between this base and head. A broken kernel can break only once."""
        start = self._base.order if self._base else -1
        return any(
            each.alert.kind is kind and not each.is_fixed and (kind in _BROKEN or start < each.bad.order)
            for each in self._findings[series]
        )

    def _update_findings(self, series: Series, result: Result) -> None:
        for finding in self._findings[series]:
            is_against_good = finding.good is self._base or result.base_build == finding.good_build
            if result.verdict in _BROKEN:
                continue
            is_back = result.build == finding.good_build or (is_against_good and result.verdict in _NO_SLOWER)
            if finding.alert.kind in _BROKEN or is_back:
                records.mark_fixed(finding, self._head)
            elif is_against_good and result.verdict is Verdict.SLOWER:
                finding.checked_build = result.build

    def _update_anchor(self, series: Series, result: Result) -> bool:
        """Returns whether an improvement is to be confirmed."""
        if series.anchor is None and self._base and result.base_build:
            series.move_anchor(self._base, result.base_build)
        is_against_anchor = series.anchor is self._base or result.base_build == series.anchor_build is not None
        if series.anchor is None or (is_against_anchor and not result.base_build):
            series.move_anchor(self._head, result.build)  # There is nothing sound to hold it to.
        elif is_against_anchor and result.verdict is Verdict.FASTER:
            self._questions[Purpose.CONFIRM, Verdict.FASTER, series.anchor][series.id] = suspect_in(series, result)
            return True
        elif is_against_anchor and result.verdict in _NO_SLOWER:
            series.settled_build = result.build
        return False

    def _look_back_if_unsettled(self, series: Series, result: Result, before_step: Commit | None) -> None:
        if result.verdict in (*_BROKEN, Verdict.CHECKED) or series.device.kind is DeviceKind.EMULATOR:
            return
        if findings := self._open_findings(series):
            self._recheck(series, (each for each in findings if each.checked_build != result.build))
        elif series.anchor is not self._head and result.build not in (series.anchor_build, series.settled_build):
            self._look_back(series, series.anchor)
        elif before_step:
            self._look_back(series, before_step)

    def _recheck(self, series: Series, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._look_back(series, finding.good)

    def _look_back(self, series: Series, origin: Commit | None) -> None:
        self._questions[Purpose.LOOK_BACK, Verdict.SLOWER, origin][series.id] = Suspect(series=series.id)

    def _ask(self) -> None:
        for (purpose, kind, origin), suspects in self._questions.items():
            start = origin.sha if origin else None
            lead = Lead(kind=kind, suspects=list(suspects.values()), origin=start, tip=self._head.sha, good=start)
            if kind is Verdict.WRONG:  # A counterexample is proof enough.
                bisection.begin(self._inquiry, lead)
            else:
                self._inquiry.ask(purpose, lead, self._head, origin)
