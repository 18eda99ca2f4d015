"""The views say in SQL some things that the service says in Python. They must agree."""

import re
from pathlib import Path

import pytest
from psycopg.rows import dict_row

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.suite.cases import Inputs, Task, form_name
from montfleet_server.alerts import reading
from montfleet_server.fleet.models import SILENCE_BEFORE_OFFLINE


def rows(story, sql):
    return story.reader.cursor(row_factory=dict_row).execute(sql).fetchall()


def test_names_and_orders_are_those_of_reports(reader):
    def call(function, *arguments):
        return reader.execute(f"select dash.{function}({','.join(['%s'] * len(arguments))})", arguments).fetchone()[0]

    assert [call("verdict_order", each.value) for each in Verdict] == [each.severity for each in Verdict]
    assert [call("task", "mul", "chain", each.value) for each in Inputs] == [str(Task(inputs=each)) for each in Inputs]
    for variant in "default", "w=32":
        assert call("form", "k", variant) == form_name("k", variant)


def test_outcomes_and_counts_are_those_of_the_api(story):
    for row in rows(story, "select id, outcome, outcome_reason, counts, awaits_approval from dash.submissions"):
        assert row.items() <= story.service.get(f"/submissions/{row['id']}").items()


@pytest.mark.parametrize(("change", "severity"), [(0.0299, "minor"), (0.03, "major")])
def test_severity_is_that_of_the_largest_finding_that_still_stands(story, change, severity):
    with story.service.sessions() as session:
        fixed, *_, largest = sorted(finding.id for finding in reading.findings(session, 1))
        run = session.connection().exec_driver_sql
        run("update findings set change = 0.01")
        run("update findings set change = 0.5, is_fixed = true where id = %s", (fixed,))
        run("update findings set change = %s where id = %s", (change, largest))
        alert, findings = reading.alert(session, 1), reading.findings(session, 1)
    assert (findings[0].id, findings[-1].id) == (largest, fixed)
    assert (alert.severity, alert.series_id) == (severity, findings[0].series_id)


@pytest.mark.parametrize(("share", "state"), [(0.99, "idle"), (1, "offline")])
def test_a_device_is_offline_after_the_same_silence(story, share, state):
    with story.service.sessions() as session:
        run = session.connection().exec_driver_sql
        run("update agents set last_seen_at = now() - %s", (SILENCE_BEFORE_OFFLINE * share,))
        assert run("select state from dash.devices where id = 1").scalar() == state


@pytest.mark.parametrize(
    ("broken_as", "duty", "ranked_on"),
    [
        (None, "active", {"pi/host", "mac/host"}),
        ("failed", "active", {"pi/host"}),
        ("wrong", "active", set()),
        ("wrong", "retired", {"pi/host"}),
    ],
)
def test_a_kernel_that_is_broken_on_one_device_leaves_the_rankings(story, broken_as, duty, ranked_on):
    with story.service.sessions() as session:
        run = session.connection().exec_driver_sql
        [mac] = run("update devices set duty = %s where name = 'mac/host' returning id", (duty,)).one()
        run("update series set broken_as = %s where kernel = 'other' and device_id = %s", (broken_as, mac))
        assert set(run("select device from dash.rankings where kernel = 'other'").scalars()) == ranked_on
        heirs = set(run("select device from dash.winners where kernel = 'k'").scalars())
    assert heirs == {"pi/host", "mac/host"} - ranked_on


def test_no_view_reads_a_secret(story):
    used = story.service.sql("""
        select distinct table_name || '.' || column_name from information_schema.view_column_usage
        where view_schema = 'dash' and table_schema = 'public'
    """)
    names = [name for (name,) in used]
    assert "results.verdict" in names
    assert not [name for name in names if re.search("token|secret|repository|url|destination|deliver|forge", name)]


def test_every_view_and_column_is_documented(story):
    page = (Path(__file__).parents[2] / "docs/views.md").read_text()
    groups = dict(re.findall(r"^- (\*\w+\*): (.*(?:\n  .*)*)", page, re.MULTILINE))
    listed = dict(re.findall(r"^\*\*`(\w+)`\*\*:.*?Columns:([^.]*)", page, re.MULTILINE | re.DOTALL))
    views = rows(story, "select relname, obj_description(oid) from pg_class where relnamespace = 'dash'::regnamespace")
    for name, comment in map(dict.values, views):
        columns = story.reader.execute(f"select * from dash.{name} limit 0").description
        in_full = re.sub(r"\*\w+\*", lambda group: groups[group[0]], listed.pop(name))
        assert sorted(re.findall(r"\w+", in_full)) == sorted(column.name for column in columns), name
        assert comment, name
    assert not listed
