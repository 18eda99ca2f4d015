"""Every query, as Grafana's role, on an empty database and on one with a known story."""

import json
import re
from datetime import datetime, timedelta
from functools import partial
from numbers import Number

import pytest
from pytest import approx  # noqa: PT013

from dashboards.macros import expand, run_on
from dashboards.queries import board_queries, every_query, read_boards, read_rules, rule_queries
from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Use
from montfleet_server.db.tables import now
from montfleet_server.web.pages.site import SESSION_COOKIE
from tests.support.client import Client

BOARDS = read_boards()
PI, MAC, BROKEN = 1, 2, 4
CASE = "k bn254-fr mul chain"


def columns(rows, *names):
    return [tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in rows]


def series_of(story, kernel="k"):
    where = f"device_id = {PI} and kernel = '{kernel}' and task = 'mul chain'"
    return story.service.sql(f"select id from dash.series where {where}")[0].id


def test_on_an_empty_database_only_the_address_has_a_row(reader):
    run = partial(run_on, reader)
    answered = [query.name for query in every_query(run) if run(query)]
    assert answered == [f"{title}: $service" for title in BOARDS]


@pytest.mark.parametrize("title", BOARDS)
def test_each_query_has_the_shape_that_its_panel_needs(story, title):
    queries = {each.name.partition(": ")[2]: each for each in board_queries(BOARDS[title], story.run)}
    for name, query in queries.items():
        if name.startswith("$"):
            options = story.run(query)
            assert list(options[0]) == ["__text", "__value"]
            assert len(set(columns(options, "__text"))) == len(options)
    for panel in BOARDS[title]["panels"]:
        query = queries[panel["title"]]
        found = story.reader.execute(expand(query, now())).description
        kinds = {column.name: column.type_display for column in found}
        styled = {override["matcher"]["options"] for override in panel["fieldConfig"]["overrides"]}
        assert len(kinds) == len(found)
        assert styled | set(re.findall(r"__data\.fields\.(\w+)", json.dumps(panel))) <= kinds.keys()
        assert set(kinds.values()) <= {
            "text",
            "varchar(32)",
            "varchar",
            "int4",
            "int8",
            "float8",
            "numeric",
            "timestamptz",
        }
        if panel["type"] == "timeseries":
            times = columns(story.run(query), "time")
            assert times == sorted(times)
            assert isinstance(times[0], datetime if query.format == "table" else Number)
        if panel["type"] == "barchart":
            assert kinds.pop(panel["options"]["xField"]) == "text"
            assert set(kinds.values()) in ({"int8"}, {"float8"})


@pytest.mark.parametrize("title", BOARDS)
def test_links_to_the_service_open_its_pages(story, title):
    with story.service.sessions.begin() as session:
        _, cookie = tokens.issue(session, "visitor", Role.VIEWER, Use.SESSION)
    browser = Client(story.service.app, cookies={SESSION_COOKIE: cookie})
    shown = story.board(title, submission=[BROKEN])
    variables = {name[1:]: rows[0]["__value"] for name, rows in shown.items() if name.startswith("$")}
    variables |= {f"{name[1:]}_text": rows[0]["__text"] for name, rows in shown.items() if name.startswith("$")}
    places = [(BOARDS[title]["links"], {})] + [
        (each, row) for each in BOARDS[title]["panels"] for row in shown[each["title"]][:1]
    ]
    for place, row in places:
        values = variables | row
        for link in re.findall(r'"(\$\{service:raw\}[^"]*)"', json.dumps(place)):
            url = re.sub(
                r"\$\{(?:__data\.fields\.)?(\w+)(?::raw)?\}", r"{\1}", link.replace(":text", "_text")
            ).format_map(values)
            assert url.startswith("http://testserver/")
            assert browser.get(url).status_code == 200, url


def test_regressions(story):
    shown = story.board("Regressions")
    assert columns(shown["Open alerts"], "Alert", "Severity", "Change", "Commit", "State") == [
        ("1", "major", approx(0.1), story.commits["Slow k down"][:10], "open")
    ]
    cases = len(story.service.items("/series")) // 2  # Of one kernel, on both devices.
    assert columns(shown["Recent verdicts"], "Ref", "State", "Wrong", "Slower", "Faster", "Identical") == [
        ("main", "queued", None, None, None, None),
        ("broken", "done", cases, None, None, cases),
        ("main", "done", None, None, cases, cases),
        ("main", "done", None, cases, None, cases),
        ("main", "done", None, None, None, None),
    ]
    assert columns(shown["Recent verdicts"], "Outcome") == [None, "failed", "passed", "failed", "passed"]
    assert columns(shown["Largest movers"], "Subject", "Change") == (
        [("Speed other up", approx(-0.6))] * cases + [("Slow k down", approx(0.1))] * cases
    )
    assert not any(rows for name, rows in story.board("Regressions", project=[2]).items() if name[0] != "$")


def test_history(story):
    shown = story.board("History", case=[series_of(story)])
    assert {"__text": CASE, "__value": series_of(story)} in shown["$case"]
    assert columns(shown["Time per operation"], "Low", "Median", "High") == [(100,) * 3, (110,) * 3, (110,) * 3]
    assert columns(shown["Paired change"], "Change") == [None, approx(0.1), None]
    assert columns(shown["Commits"], "Subject", "Verdict") == [
        ("Speed other up", "identical"),
        ("Slow k down", "slower"),
        ("First", "added"),
    ]
    _, slowed, latest = columns(shown["Time per operation"], "time")
    text = f"Alert 1: slower at {story.commits['Slow k down'][:10]}"
    assert shown["Alerts"] == [{"time": slowed, "text": text, "tags": "open"}]
    assert shown["Environment changes and steps"] == [
        {"time": latest, "text": "os: none to &lt;b>new&lt;/b>", "tags": "environment"}
    ]
    assert columns(story.board("History", commits=[1])["Commits"], "Subject") == ["Speed other up"]


def test_history_starts_with_the_last_point_before_its_range(story):
    """So it is not empty for a quiet project, or for Compose's bundled commit of 1970."""
    queries = list(board_queries(BOARDS["History"], story.run, {"case": [series_of(story)]}))
    end = now() + timedelta(days=20_000)
    shown = {query.name: run_on(story.reader, query, end) for query in queries}
    assert columns(shown["History: Time per operation"], "time", "Median") == [(end - timedelta(days=90), 110)]
    assert columns(shown["History: Commits"], "Subject") == ["Speed other up"]


def test_ranking(story):
    shown = story.board("Ranking", device=[MAC])
    assert shown["Reduced kernels"] == [{"Kernel": "other", "Median": 40}, {"Kernel": "k", "Median": 55}]
    assert columns(shown["Standings"], "Rank", "Kernel", "Against the leader") == [(1, "other", 1), (2, "k", 1.375)]
    assert columns(shown["Winners"], "Device", "Winner", "Median", "Tied with") == [
        ("mac/host", "other", 40, ""),
        ("pi/host", "other", 80, ""),
    ]
    assert columns(story.board("Ranking")["Standings"], "series_id") == [
        str(series_of(story, kernel)) for kernel in ("other", "k")
    ]


def test_ties_and_lazy_kernels_win_apart(story):
    entries = ("a", "branching", 1, 10), ("b", "reduced", 1, 11), ("c", "reduced", 3, 12), ("d", "lazy", 1, 5)
    keys = "kernel", "reduction", "rank", "ns_per_op"
    rows = [dict(zip(keys, each, strict=True), variant="default") for each in entries]
    with story.service.sessions() as session:
        connection = session.connection()
        connection.exec_driver_sql("update rankings set standings = %s::jsonb", (json.dumps({"rows": rows}),))
        connection.exec_driver_sql("update projects set listed_bundle = null")  # Main has no such kernels.
        run = partial(run_on, connection.connection.driver_connection)
        shown = {query.name: run(query) for query in board_queries(BOARDS["Ranking"], run)}
    assert columns(shown["Ranking: Reduced kernels"], "Kernel") == ["a", "b", "c"]
    assert columns(shown["Ranking: Lazy kernels"], "Kernel") == ["d"]
    assert set(columns(shown["Ranking: Winners"], "Kind", "Winner", "Tied with")) == {
        ("reduced", "a", "b"),
        ("lazy", "d", ""),
    }


def test_submission(story):
    shown = story.board("Submission", submission=[2], device=[MAC])
    head, base = (story.commits[subject][:10] for subject in ("Slow k down", "First"))
    assert columns(shown["Submission"], "Head", "Base", "State", "Outcome") == [(head, base, "done", "failed")]
    cases = shown["Head against base"]
    assert CASE in columns(cases, "Case")
    assert columns(cases, "Verdict", "Base", "Head", "Change") == [("slower", 50, 55, approx(0.1))] * len(cases)
    assert columns(shown["Verdicts by device"], "Device", "slower", "wrong") == [("mac/host", len(cases), 0)]
    assert columns(shown["Jobs"], "Purpose", "State")[:2] == [("judge", "done"), ("confirm", "done")]
    wrong = story.board("Submission", submission=[BROKEN])["Head against base"]
    assert set(columns(wrong, "Verdict", "Device")) == {("wrong", "pi/host"), ("wrong", "mac/host")}


def test_a_weakened_case_is_counted_and_listed_after_the_slower_ones(story):
    with story.service.sessions() as session:
        connection = session.connection().connection.driver_connection
        connection.execute("update results set verdict = 'weakened' where verdict = 'identical'")
        run = partial(run_on, connection)
        queries = (
            *board_queries(BOARDS["Submission"], run, {"submission": [2], "device": [MAC]}),
            *board_queries(BOARDS["Regressions"], run),
        )
        shown = {query.name: run(query) for query in queries}
    assert columns(shown["Submission: Head against base"], "Verdict") == ["slower"] * 4 + ["weakened"] * 4
    assert columns(shown["Submission: Verdicts by device"], "slower", "weakened") == [(4, 4)]
    assert columns(shown["Regressions: Recent verdicts"], "Weakened") == [None, 8, 8, 8, None]


def test_fleet(story):
    shown = story.board("Fleet")
    assert columns(shown["Devices"], "Device", "State", "Queued", "Temperature") == [
        ("mac/host", "offline", 1, 70),
        ("pi/host", "idle", 0, 85),
    ]
    assert columns(shown["Queue"], "Submission", "Device", "State") == [("5", "mac/host", "queued")]
    assert set(columns(shown["Temperature"], "metric", "value")) == {("pi/host", 85), ("mac/host", 70)}
    assert set(columns(shown["Clock"], "value")) == {2.4e9}
    assert columns(shown["Noise"], "value") == approx([0.02] * len(shown["Noise"]))


def firing(run):
    found = {}
    for rule, query in zip(read_rules(), rule_queries(), strict=True):
        [condition] = rule["data"][1]["model"]["conditions"]
        [label] = re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
        rows = run(query)
        assert {tuple((name, type(value)) for name, value in row.items()) for row in rows} == {
            ((label, str), ("value", float))
        }
        if subjects := sorted(row[label] for row in rows if row["value"] > condition["evaluator"]["params"][0]):
            found[rule["title"]] = subjects
    return found


def test_a_retired_device_is_marked_and_is_never_the_default(story):
    def names(run, title, panel, column):
        [query] = (each for each in board_queries(BOARDS[title], run) if each.name == f"{title}: {panel}")
        return list(dict.fromkeys(columns(run(query), column)))

    with story.service.sessions() as session:
        connection = session.connection().connection.driver_connection
        connection.execute(f"update devices set duty = 'retired' where id = {PI}")
        run, both = partial(run_on, connection), ["mac/host", "pi/host (retired)"]
        assert names(run, "Ranking", "$device", "__text") == names(run, "History", "$device", "__text") == both
        assert names(run, "Ranking", "Winners", "Device") == both
        assert sorted(names(run, "Regressions", "Largest movers", "Device")) == both


def test_an_optional_device_may_be_away(story):
    with story.service.sessions() as session:
        connection = session.connection().connection.driver_connection
        connection.execute(f"update devices set is_optional = true where id = {MAC}")
        assert firing(partial(run_on, connection)) == {"Device hot": ["pi/host"]}
        connection.execute("update agents set last_seen_at = now()")
        assert firing(partial(run_on, connection))["Queue stalled"] == ["mac/host"]


def test_rules_fire_for_the_devices_that_are_ill(story):
    assert firing(story.run) == {
        "Device offline": ["mac/host"],
        "Queue stalled": ["mac/host"],
        "Device hot": ["pi/host"],
    }
    with story.service.sessions() as session:
        connection = session.connection().connection.driver_connection
        connection.execute(f"""
            update devices set duty = 'retired' where id = {MAC};
            update readings set noise = 0.2, temperature_c = 60;
            update jobs set state = 'failed' where finished_at is not null;
            update projects set fetch_error = 'no route'
        """)
        assert firing(partial(run_on, connection)) == {
            "Jobs failing": ["pi/host"],
            "Device noisy": ["pi/host"],
            "Fetch failing": ["demo"],
        }
