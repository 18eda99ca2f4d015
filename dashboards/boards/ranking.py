from grafana_foundation_sdk.builders import barchart
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models import units

from dashboards.frame import PROJECTS, board, board_link, cell, choice
from dashboards.panels import HALF_WIDTH, Style, ago, bars, hidden, linked, listing, nanoseconds, opens_history
from dashboards.source import MARKED_DEVICE, chosen
from montfleet_core.suite.cases import Task
from montfleet_core.suite.fields import HEADLINE_FIELDS

_IN_PROJECT = f"project_id = {chosen('project')}"
_ON_DEVICE = f"{_IN_PROJECT} AND device_id = {chosen('device')}"
_IN_RUN = f"{_ON_DEVICE} AND field = ${{field:sqlstring}} AND task = ${{task:sqlstring}}"

_DEVICES = f"""
    SELECT {MARKED_DEVICE} AS __text, device_id AS __value FROM dash.races WHERE {_IN_PROJECT}
    GROUP BY device, device_id, is_retired ORDER BY is_retired, device_id
"""
_FIELDS = f"""
    SELECT field AS __text, field AS __value FROM dash.races WHERE {_ON_DEVICE}
    GROUP BY field ORDER BY field <> '{HEADLINE_FIELDS[0]}', field
"""
_TASKS = f"""
    SELECT task AS __text, task AS __value FROM dash.races WHERE {_ON_DEVICE} AND field = ${{field:sqlstring}}
    GROUP BY task ORDER BY task <> '{Task()}', task
"""


def dashboard() -> Dashboard:
    standings = listing(
        "Standings",
        "From one interleaved run of main. Tied kernels share a rank. Low and high bound the 95% interval.",
        f"""
        SELECT rank AS "Rank", form AS "Kernel", reduction AS "Reduction",
               CASE WHEN proved THEN 'yes' ELSE 'no' END AS "Proved",
               CASE constant_time WHEN true THEN 'yes' WHEN false THEN 'no' ELSE 'unknown' END AS "Constant time",
               CASE reentrant WHEN true THEN 'yes' WHEN false THEN 'no' ELSE 'unknown' END AS "Reentrant",
               ns_per_op AS "Median", ns_low AS "Low", ns_high AS "High",
               relative AS "Against the leader", left(sha, 10) AS "Commit",
               measured_at AS "Measured", project_id::text, device_id::text, series_id::text
        FROM dash.rankings
        WHERE {_IN_RUN}
        ORDER BY is_lazy, ns_per_op
        """,
        *opens_history("Kernel"),
        nanoseconds("Median", "Low", "High"),
        Style(["Against the leader"], {"decimals": 3}),
        ago("Measured"),
    )
    there = {"project": "${project}", "device": cell("device_id"), "field": cell("Field"), "task": "${task}"}
    winners = listing(
        "Winners",
        "The fastest kernel at this task, for each device and field.",
        f"""
        SELECT {MARKED_DEVICE} AS "Device", field AS "Field",
               CASE WHEN is_lazy THEN 'lazy' ELSE 'reduced' END AS "Kind",
               form AS "Winner", ns_per_op AS "Median", array_to_string(tied_with, ', ') AS "Tied with",
               device_id::text
        FROM dash.winners
        WHERE {_IN_PROJECT} AND task = ${{task:sqlstring}}
        ORDER BY is_retired, is_lazy, device, field
        """,
        linked("Winner", board_link("This ranking", "Ranking", **there)),
        hidden("device_id"),
        nanoseconds("Median"),
    )
    queries = {"project": PROJECTS, "device": _DEVICES, "field": _FIELDS, "task": _TASKS}
    return board(
        "Ranking",
        "The kernels of main on one device, and the winner on each.",
        page="/rankings?project=${project:text}&device=${device:text}&field=${field:text}&task=${task:text}",
        variables=[choice(name, sql) for name, sql in queries.items()],
        panels=[
            _times("Reduced kernels", "Their results are below the modulus. Shorter is faster.", "NOT is_lazy"),
            _times("Lazy kernels", "They leave out the last reduction, so they are ranked apart.", "is_lazy"),
            standings.height(12),
            winners.height(12),
        ],
    )


def _times(title: str, description: str, kind: str) -> barchart.Panel:
    sql = f"""
        SELECT form AS "Kernel", ns_per_op AS "Median" FROM dash.rankings
        WHERE {_IN_RUN} AND {kind}
        ORDER BY ns_per_op
    """
    return bars(title, description, sql, "Kernel", units.Nanoseconds).span(HALF_WIDTH).height(14)
