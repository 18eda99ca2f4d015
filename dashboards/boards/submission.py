from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models import common, units

from dashboards import panels
from dashboards.frame import board, choice, choices
from dashboards.panels import HALF_WIDTH, ago, bars, coloured, fraction, listing, nanoseconds, opens_history
from dashboards.source import any_of, chosen

_COUNTED = "wrong", "failed", "slower", "weakened", "inconclusive", "unanswered", "faster", "added", "same"
_IS_SHOWN = f"submission_id = {chosen('submission')} AND device_id = {any_of('device')}"

_DEVICES = f"""
    SELECT DISTINCT device AS __text, device_id AS __value FROM dash.jobs
    WHERE submission_id = {chosen("submission")} ORDER BY 1
"""


def dashboard() -> Dashboard:
    summary = listing(
        "Submission",
        "What was compared, and the outcome once it is known.",
        f"""
        SELECT id::text AS "Submission", project AS "Project", ref AS "Ref", left(head, 10) AS "Head",
               left(base, 10) AS "Base", subject AS "Subject", threshold AS "Threshold",
               CASE WHEN awaits_approval THEN 'held' ELSE state END AS "State", outcome AS "Outcome",
               outcome_reason AS "Reason", created_at AS "Submitted"
        FROM dash.submissions WHERE id = {chosen("submission")}
        """,
        panels.opens_submission("Submission", "Submission"),
        coloured("State", "Outcome"),
        fraction("Threshold"),
        ago("Submitted"),
    )
    counts = ", ".join(f"count(*) FILTER (WHERE verdict = '{verdict}') AS {verdict}" for verdict in _COUNTED)
    verdicts = bars(
        "Verdicts by device",
        "How many cases had each verdict. Those that needed no timing are left out.",
        f"""
        SELECT device AS "Device", {counts}
        FROM dash.results WHERE {_IS_SHOWN} AND purpose = 'judge'
        GROUP BY device ORDER BY min(verdict_order), device
        """,
        "Device",
        units.Short,
        *(panels.painted(panels.COLOURS[verdict], verdict) for verdict in _COUNTED),
    )
    jobs = listing(
        "Jobs",
        "One for each device, and any that follow up on what it found.",
        f"""
        SELECT device AS "Device", purpose AS "Purpose", state AS "State",
               coalesce(NULLIF(progress, ''), error) AS "Detail",
               extract(epoch FROM finished_at - started_at)::float8 AS "Took"
        FROM dash.jobs WHERE {_IS_SHOWN} ORDER BY id
        """,
        coloured("State"),
        panels.Style(["Took"], {"unit": units.Seconds}),
    )
    cases = listing(
        "Head against base",
        "The 500 worst cases, without those that are identical, skipped or only checked. The report has them all.",
        f"""
        SELECT verdict AS "Verdict", concat_ws(' ', form, field, task) AS "Case", device AS "Device",
               change AS "Change", change_low AS "Low", change_high AS "High", base_ns_per_op AS "Base",
               ns_per_op AS "Head", reason AS "Reason", project_id::text, device_id::text, series_id::text
        FROM dash.results
        WHERE {_IS_SHOWN} AND purpose = 'judge' AND verdict NOT IN ('identical', 'skipped', 'checked')
        ORDER BY verdict_order, abs(change) DESC NULLS LAST, device, id LIMIT 500
        """,
        *opens_history("Case"),
        coloured("Verdict"),
        fraction("Change", "Low", "High"),
        nanoseconds("Base", "Head"),
    )
    return board(
        "Submission",
        "One submission's head against its base, by device.",
        page="/submissions/${submission}",
        variables=[choice("submission", _SUBMISSIONS).allow_custom_value(True), choices("device", _DEVICES)],
        panels=[
            summary.height(4),
            verdicts.stacking(common.StackingMode.NORMAL).span(HALF_WIDTH).height(10),
            jobs.span(HALF_WIDTH).height(10),
            cases.height(16),
        ],
    )


_SUBMISSIONS = """
    SELECT concat(id, ': ', project, ' ', ref, ', ', left(subject, 50)) AS __text, id AS __value
    FROM dash.submissions ORDER BY id DESC LIMIT 200
"""
