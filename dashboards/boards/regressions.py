from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.frame import PROJECTS, board, cell, choices, page_link
from dashboards.panels import ago, coloured, fraction, hidden, linked, listing, opens_history, opens_submission
from dashboards.source import MARKED_DEVICE, any_of


def _commit(is_range: str) -> str:
    """Two columns. A range names no one commit."""
    return f"""CASE WHEN {is_range} THEN left(since, 10) || '..' ELSE '' END || left(sha, 10) AS "Commit",
               CASE WHEN {is_range} THEN 'One of several commits' ELSE subject END AS "Subject\""""


def dashboard() -> Dashboard:
    alerts = listing(
        "Open alerts",
        "Regressions on main that are neither fixed nor accepted, each with its worst case. Empty is good.",
        f"""
        SELECT id::text AS "Alert", severity AS "Severity", kind AS "Kind", project AS "Project",
               concat_ws(' ', form, field, task) AS "Worst case", {MARKED_DEVICE} AS "Device", change AS "Change",
               findings AS "Cases", {_commit("blame <> 'commit' AND since IS NOT NULL")}, state AS "State",
               created_at AS "Raised", project_id::text, device_id::text, series_id::text
        FROM dash.alerts
        WHERE is_unresolved AND project_id = {any_of("project")}
        ORDER BY kind = 'slower', change DESC, id DESC LIMIT 100
        """,
        linked("Alert", page_link("Triage", f"/alerts/{cell('Alert')}")),
        *opens_history("Worst case"),
        coloured("Severity", "Kind"),
        fraction("Change"),
        ago("Raised"),
    )
    verdicts = listing(
        "Recent verdicts",
        "The last 20 submissions, with the outcome of each and how many of its cases had each verdict.",
        f"""
        SELECT id::text AS "Submission", project AS "Project", ref AS "Ref", subject AS "Subject", state AS "State",
               outcome AS "Outcome", wrong AS "Wrong", failed AS "Failed", slower AS "Slower", weakened AS "Weakened",
               inconclusive AS "Inconclusive", unanswered AS "Unanswered", faster AS "Faster", added AS "Added",
               same AS "Same", identical AS "Identical", created_at AS "Submitted"
        FROM (SELECT id, project, ref, subject, state, outcome, counts, created_at FROM dash.submissions
              WHERE project_id = {any_of("project")} ORDER BY id DESC LIMIT 20) recent,
             jsonb_to_record(counts) AS cases(wrong int, failed int, slower int, weakened int, inconclusive int,
                                              unanswered int, faster int, added int, same int, identical int)
        ORDER BY id DESC
        """,
        opens_submission("Submission", "Submission"),
        coloured("State", "Outcome"),
        ago("Submitted"),
    )
    movers = listing(
        "Largest movers",
        "The largest paired changes in the last 100 commits of main. A positive change is slower.",
        f"""
        SELECT concat_ws(' ', form, field, task) AS "Case", {MARKED_DEVICE} AS "Device", verdict AS "Verdict",
               change AS "Change", {_commit("since IS NOT NULL")},
               submission_id::text, project_id::text, device_id::text, series_id::text
        FROM (SELECT * FROM dash.movers WHERE project_id = {any_of("project")}
              ORDER BY magnitude DESC, series_id LIMIT 20) largest
        ORDER BY magnitude DESC, series_id
        """,
        *opens_history("Case"),
        opens_submission("Commit"),
        hidden("submission_id"),
        coloured("Verdict"),
        fraction("Change"),
    )
    return board(
        "Regressions",
        "What needs attention on main, and the latest verdicts.",
        page="/alerts",
        variables=[choices("project", PROJECTS)],
        panels=[alerts, verdicts, movers],
    )
