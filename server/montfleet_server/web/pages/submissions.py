"""The list of submissions, and each one's report."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.submissions import State
from montfleet_server.db import dash
from montfleet_server.db.dash import Record, Records
from montfleet_server.db.tables import MAX_ID
from montfleet_server.runs.models.submissions import Trigger
from montfleet_server.runs.report import untrusted_commits
from montfleet_server.web.endpoints import Config, Db, Id
from montfleet_server.web.pages.charts import change_axis
from montfleet_server.web.pages.export import Download, export
from montfleet_server.web.pages.filters import Before, Choice, PageNumber
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

SUBMISSIONS_PER_PAGE = 25
RESULTS_PER_PAGE = 100
_ALL = "all"
_HELD = "held"
_LEAST_HASH_DIGITS = 4
_REF_OR_HASH = "ref ~ :part OR starts_with(head, :hash)"
_NOTABLE = [verdict.value for verdict in Verdict if verdict.is_notable]
_WORST_FIRST = "ORDER BY verdict_order, abs(change) DESC NULLS LAST, kernel, variant, field, device, task"
_RESULTS = f"SELECT * FROM dash.results WHERE {{where}} {_WORST_FIRST}"
_RESULT_IDS = f"SELECT id FROM dash.results WHERE {{where}} {_WORST_FIRST}"
_JOBS = "SELECT * FROM dash.jobs WHERE {where} ORDER BY purpose <> 'judge', id LIMIT 200"


@router.get("/submissions")
def submissions(
    request: Request,
    visit: Visitor,
    session: Db,
    ref: Choice = "",
    state: Choice = "",
    outcome: Choice = "",
    trigger: Choice = "",
    before: Before = MAX_ID,
    download: Download = None,
) -> Response:
    where = {"project_id": visit.project_id, "outcome": outcome, "trigger": trigger, **_in_state(state)}
    text = ref.strip()
    sought = {"part": _in_any_case(text), "hash": text.lower() if len(text) >= _LEAST_HASH_DIGITS else None}
    sheet = dash.newest(session, "submissions", where, SUBMISSIONS_PER_PAGE, before, "*", _REF_OR_HASH, **sought)
    if download:
        return export(sheet.rows, "submissions", download)
    complete_address(request, project=visit.project)
    choices = {"state": [_HELD, *State], "outcome": Outcome, "trigger": Trigger}
    return render(request, "submissions.html", sheet=sheet, choices=choices)


def _in_state(state: str) -> dict[str, object]:
    """One that waits for approval is stored as queued, and shown as held."""
    if state == _HELD:
        return {"awaits_approval": True}
    return {"state": state, "awaits_approval": False} if state else {}


def _in_any_case(text: str) -> str:
    """A regular expression. The database's own ways of ignoring case may know only ASCII."""
    return "".join(f"(?:{'|'.join(map(re.escape, (each, each.lower(), each.upper())))})" for each in text)


@router.get("/submissions/{submission_id}")
def report(
    request: Request,
    visit: Visitor,
    session: Db,
    settings: Config,
    submission_id: Id,
    verdict: Choice = "",
    device: Choice = "",
    kernel: Choice = "",
    field: Choice = "",
    task: Choice = "",
    page: PageNumber = 1,
    download: Download = None,
) -> Response:
    submission = dash.one(session, "submissions", "submission", submission_id)
    visit.enter(submission.project_id)
    own = {"submission_id": submission_id, "purpose": "judge"}
    filters = {"device": device, "kernel": kernel, "field": field, "task": task}
    if download:
        rows = dash.rows(session, _RESULTS, own | filters | {"verdict": None if verdict == _ALL else verdict})
        return export(rows, f"submission-{submission_id}", download)

    # Someone who asks about one kernel wants to see it, even if it is untouched.
    verdicts = None if verdict == _ALL or (kernel and not verdict) else verdict or _NOTABLE
    sheet = _sheet_of_results(session, own | filters | {"verdict": verdicts}, page)
    cases = [row for row in sheet.rows if row.verdict not in (Verdict.WRONG, Verdict.FAILED)]
    thresholds = sorted({row.threshold for row in cases if row.change is not None}) or [submission.threshold]
    return render(
        request,
        "report.html",
        submission=submission,
        untrusted=untrusted_commits(session, submission_id, settings),
        sheet=sheet,
        faults=_faults(sheet.rows),
        cases=cases,
        thresholds=thresholds,
        axis=change_axis(cases, thresholds[-1]),
        choices=dash.choices(session, "results", list(filters), own),
        jobs=dash.rows(session, _JOBS, {"submission_id": submission_id}),
        alerts=dash.newest(session, "alerts", {"submission_id": submission_id}, size=5).rows,
    )


def _sheet_of_results(session: Session, where: Mapping[str, object], page: int) -> dash.Sheet:
    """The ids come first, or each build's analysis would be looked up for every row that is sorted."""
    sheet = dash.sheet(session, _RESULT_IDS, where, page, RESULTS_PER_PAGE)
    return replace(sheet, rows=dash.rows(session, _RESULTS, {"id": [row.id for row in sheet.rows]}))


def _faults(rows: Records) -> list[list[Record]]:
    """A build that goes wrong does so for every task, and often on several devices. It is shown once."""
    groups = defaultdict(list)
    for row in rows:
        if row.verdict in (Verdict.WRONG, Verdict.FAILED):
            groups[row.form, row.field, row.build, row.reason, row.log, str(row.counterexample)].append(row)
    return list(groups.values())
