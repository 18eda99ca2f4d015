from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, CustomVariable, Dashboard
from grafana_foundation_sdk.models import common, units
from grafana_foundation_sdk.models.dashboard import VariableOption

from dashboards import panels
from dashboards.frame import PROJECTS, board, choice
from dashboards.panels import Style, chart, coloured, fraction, hidden, listing, nanoseconds, opens_submission
from dashboards.source import MARKED_DEVICE, SOURCE, Sql, chosen

_IS_SHOWN = f"series_id = {chosen('case')} AND $__timeFilter(committed_at)"
# A time holds until the next commit. So the last point before the range is drawn at its start, however old it is.
_POINTS = f"""(
            SELECT *, greatest(committed_at, $__timeFrom()::timestamptz) AS drawn_at FROM (
                SELECT *, lag(committed_at) OVER (ORDER BY position DESC) AS held_until FROM (
                    SELECT * FROM dash.points
                    WHERE project_id = {chosen("project")} AND series_id = {chosen("case")}
                      AND committed_at <= $__timeTo()
                    ORDER BY position DESC LIMIT {chosen("commits")}
                ) newest
            ) spans
            WHERE held_until IS NULL OR greatest(committed_at, held_until) >= $__timeFrom()
        ) points"""


def dashboard() -> Dashboard:
    # These are tables, not time series: so a point keeps its commit, and commits of the same second stay apart.
    times = chart(
        "Time per operation",
        "The band is the time's 95% interval. A commit with unchanged machine code repeats the earlier measurement.",
        Sql(f"""
        SELECT drawn_at AS time, ns_per_op AS "Median", ns_low AS "Low", ns_high AS "High", submission_id::text
        FROM {_POINTS}
        ORDER BY drawn_at, position
        """),
        units.Nanoseconds,
        opens_submission("Median"),
        panels.painted("blue", "Median", "Low", "High"),
        Style(["Low", "High"], {"custom.lineWidth": 0, "custom.showPoints": "never"}),
        Style(["High"], {"custom.fillBelowTo": "Low", "custom.fillOpacity": 20}),
    )
    times.line_interpolation(common.LineInterpolation.STEP_AFTER).show_points(common.VisibilityMode.ALWAYS).height(12)
    changes = chart(
        "Paired change",
        "Each commit against its base, measured interleaved. Verdicts rest on this. A positive change is slower.",
        Sql(f"""
        SELECT drawn_at AS time, change AS "Change", submission_id::text
        FROM {_POINTS}
        ORDER BY drawn_at, position
        """),
        units.PercentUnit,
        opens_submission("Change"),
    )
    changes.draw_style(common.GraphDrawStyle.POINTS).point_size(7).axis_centered_zero(True).height(7)
    commits = listing(
        "Commits",
        "The same points, in the order of main.",
        f"""
        SELECT left(sha, 10) AS "Commit", subject AS "Subject", author AS "Author", verdict AS "Verdict",
               change AS "Change", ns_per_op AS "Median", ns_low AS "Low", ns_high AS "High",
               committed_at AS "Committed", submission_id::text
        FROM {_POINTS}
        ORDER BY position DESC
        """,
        opens_submission("Commit"),
        hidden("submission_id"),
        coloured("Verdict"),
        fraction("Change"),
        nanoseconds("Median", "Low", "High"),
    )
    return board(
        "History",
        "One case on one device, along main.",
        page="/history/${case}",
        variables=[choice("project", PROJECTS), choice("device", _DEVICES), choice("case", _CASES), _depth()],
        panels=[times, changes, commits],
        since="now-90d",
    ).annotations([_marks("Alerts", "red", _ALERTS), _marks("Environment changes and steps", "purple", _SHIFTS)])


_DEVICES = f"""
    SELECT {MARKED_DEVICE} AS __text, id AS __value
    FROM (SELECT id, name AS device, duty = 'retired' AS is_retired FROM dash.devices) d
    WHERE EXISTS (SELECT FROM dash.series WHERE project_id = {chosen("project")} AND device_id = d.id)
    ORDER BY is_retired, id
"""
_CASES = f"""
    SELECT concat_ws(' ', form, field, task, '(' || NULLIF(s.toolchain, d.toolchain) || ')') AS __text, s.id AS __value
    FROM dash.series s JOIN dash.devices d ON d.id = s.device_id
    WHERE project_id = {chosen("project")} AND device_id = {chosen("device")}
    ORDER BY 1
"""
_ALERTS = f"""
    SELECT committed_at AS time, concat('Alert ', alert_id, ': ', kind, ' at ', left(sha, 10)) AS text, state AS tags
    FROM dash.findings WHERE {_IS_SHOWN} ORDER BY 1
"""
# Grafana shows an annotation's text as HTML, and `detail` quotes what an agent said.
_SHIFTS = f"""
    SELECT committed_at AS time, replace(replace(detail, '&', '&amp;'), '<', '&lt;') AS text, cause AS tags
    FROM dash.shifts WHERE {_IS_SHOWN} ORDER BY 1
"""


def _depth() -> CustomVariable:
    variable = CustomVariable("commits").label("Commits").description("The most that are drawn, from the newest.")
    return variable.values("50,200,1000,5000").current(VariableOption(text="200", value="200"))


def _marks(name: str, colour: str, sql: str) -> AnnotationQuery:
    marks = AnnotationQuery().name(name).datasource(SOURCE).enable(True).icon_color(colour).target(Sql(sql))
    marks.build().placement = None  # type: ignore[assignment]  # The default hides its switch in a menu.
    return marks
