"""Traces a regression that is beyond doubt to its commit, on the device that has it.

Cases share each probe, and part ways where their answers differ.
"""

from collections import defaultdict
from contextlib import suppress

from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts import records as records
from montfleet_server.alerts.followups import Inquiry, size_of
from montfleet_server.alerts.leads import Lead, Suspect
from montfleet_server.alerts.models import Blame, Finding
from montfleet_server.projects.commits import suite_of
from montfleet_server.runs.models.jobs import Purpose
from montfleet_server.runs.models.results import Result


def begin(inquiry: Inquiry, lead: Lead) -> None:
    span = []
    if lead.origin:
        with suppress(UserError):  # The commits are gone from the repository, so the whole range is blamed.
            span = inquiry.commits.suite_changes(lead.origin, lead.tip)
    _advance(inquiry, lead.model_copy(update={"span": span}))


def after_probe(inquiry: Inquiry, lead: Lead) -> None:
    sha, threshold = inquiry.job.head.sha, inquiry.job.submission.threshold
    bad, good, unusable = list[Suspect](), list[Suspect](), list[Suspect]()
    for suspect, result in inquiry.answers(lead):
        has_it = _has_regression(lead.kind, suspect, result, threshold)
        if has_it is None:
            unusable.append(suspect)
        elif has_it and result:
            size = size_of(result) if result.verdict is lead.kind else suspect.size
            bad.append(suspect.model_copy(update={"size": size}))
        else:
            good.append(suspect.model_copy(update={"good_build": result and result.build}))
    for narrowed in lead.bad_at(sha).of(bad), lead.good_at(sha).of(good), lead.unusable_at(sha).of(unusable):
        if narrowed.suspects:
            _advance(inquiry, narrowed)


def _has_regression(kind: Verdict, suspect: Suspect, result: Result | None, threshold: float) -> bool | None:
    """None if this commit cannot tell."""
    if result is None:
        return None if kind is Verdict.SLOWER else False
    if result.verdict is kind or (result.build and result.build == suspect.bad_build and kind is Verdict.SLOWER):
        return True
    if result.verdict in (Verdict.WRONG, Verdict.FAILED):
        return None
    if kind is not Verdict.SLOWER or result.verdict is Verdict.IDENTICAL or result.build == suspect.good_build:
        return False
    return None if result.change is None else result.change > threshold


def _advance(inquiry: Inquiry, lead: Lead) -> None:
    while sha := lead.next_probe():
        try:
            suite_of(inquiry.commits.project, probe := inquiry.commits.pin(sha))
        except UserError:
            lead = lead.unusable_at(sha)
        else:
            return inquiry.ask(Purpose.BISECT, lead, probe, inquiry.commit(lead.origin))

    # Where nothing changed before the culprit, the step from the origin is all its own.
    doubtful = [each for each in lead.suspects if lead.kind is Verdict.SLOWER and each.good_build != each.origin_build]
    if doubtful:
        inquiry.ask(Purpose.PINPOINT, lead.of(doubtful), inquiry.commits.pin(lead.culprit), inquiry.commit(lead.good))
    return _blame_culprit(inquiry, lead.of([each for each in lead.suspects if each not in doubtful]))


def after_pinpoint(inquiry: Inquiry, lead: Lead) -> None:
    """The culprit was set against the commit before it. If it is not slower alone, it was only the last straw."""
    groups = defaultdict(list)
    for suspect, result in inquiry.answers(lead):
        if result and result.verdict is Verdict.SLOWER:
            groups[Blame.COMMIT].append(suspect.model_copy(update={"size": size_of(result)}))
        elif result and result.change is not None and result.change < inquiry.job.submission.threshold:
            groups[Blame.CREEP].append(suspect)
        else:
            groups[Blame.RANGE].append(suspect)
    _blame_culprit(inquiry, lead.of(groups.pop(Blame.COMMIT, [])))
    for blame, suspects in groups.items():
        since_origin = [each.model_copy(update={"good_build": each.origin_build}) for each in suspects]
        _raise(inquiry, lead.of(since_origin).model_copy(update={"good": lead.origin}), blame)


def _blame_culprit(inquiry: Inquiry, lead: Lead) -> None:
    if not lead.suspects:
        return
    good, culprit, tip = inquiry.commit(lead.good), inquiry.commits.pin(lead.culprit), inquiry.commits.pin(lead.tip)
    is_sharp = len(lead.span) == 1 and good is not None and good.position is not None
    _raise(inquiry, lead, Blame.COMMIT if is_sharp else Blame.RANGE)
    if lead.kind is Verdict.SLOWER and culprit.bundle_digest != tip.bundle_digest:
        # A second regression may hide behind the first.
        rest = Lead(kind=lead.kind, suspects=lead.suspects, origin=culprit.sha, tip=tip.sha, good=culprit.sha)
        inquiry.ask(Purpose.LOOK_BACK, rest, tip, culprit)


def _raise(inquiry: Inquiry, lead: Lead, blame: Blame) -> None:
    good, culprit = inquiry.commit(lead.good), inquiry.commits.pin(lead.culprit)
    for suspect in lead.suspects:
        finding = Finding(
            good=good,
            good_build=suspect.good_build,
            bad=culprit,
            checked_build=suspect.bad_build,
            **dict(suspect.size or {}),
        )
        cause = records.Cause(lead.kind, blame, culprit, good)
        records.enter(inquiry.session, inquiry.job.submission, cause, finding, inquiry.series(suspect))
