"""What pages and exports hold, and what it costs to make them."""

import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event

from montfleet_server.web.pages import code, submissions
from montfleet_server.web.pages.charts import Axis, Trace
from tests.support.fake_device import put_kernel


def test_an_export_has_the_apis_figures_and_no_formula(service, repo, visitor):
    repo.git("switch", "--quiet", "--create", "=1+1")
    put_kernel(repo, cost=90)
    repo.commit(' @SUM(A1);=2,"3"')
    report, viewer = service.judge("=1+1"), visitor("viewer")

    def table(path):
        return list(csv.DictReader(io.StringIO(viewer.get(path).text)))

    [row] = table("/submissions?format=csv&trigger=person")
    assert (row["ref"], row["subject"].replace(" ", "")) == ("'=1+1", '\'@SUM(A1);=2,"3"')
    assert viewer.get("/submissions?format=json").json()["items"][0]["ref"] == "=1+1"
    changes = [float(row["change"]) for row in table(f"/submissions/{report['id']}?format=csv&verdict=faster")]
    assert changes == [row["change"] for row in report["results"] if row["verdict"] == "faster"] != []


def test_pages_of_a_long_list_leave_nothing_out(service, regression, visitor, monkeypatch):
    monkeypatch.setattr(submissions, "RESULTS_PER_PAGE", 3)
    monkeypatch.setattr(submissions, "SUBMISSIONS_PER_PAGE", 1)
    viewer = visitor("viewer")

    def count_rows(path, link, row):
        counts, query = [], [""]
        while query:
            text = viewer.get(path + query[0].replace("&amp;", "&")).text
            counts.append(text.count(row))
            query = re.findall(f'href="([^"]*)">{link}<', text)
        return counts

    assert count_rows("/submissions/1", "Next", 'href="/kernels/') == [3, 3, 2]
    assert count_rows("/submissions", "Older", 'href="/submissions/') == [1, 1]


def test_lazy_kernels_are_ranked_apart_and_traits_are_marked(service, repo, visitor):
    put_kernel(repo, "k", 'reduction = "lazy"', cost=99)
    put_kernel(repo, "other", 'reduction = "branch-free"\nelement = true\nlanes = 4', cost=200)
    service.judge(repo.commit())
    words = " ".join(re.sub("<[^>]*>", " ", visitor("viewer").get("/rankings").text).split())
    assert re.search("Reduced .* 1 other 4 lanes not proved timing unknown 200.0 .* Lazy .* 1 k below", words)


def test_a_change_of_environment_is_marked_on_the_chart(service, repo, visitor):
    agent = service.agents[0]
    agent.upgrade(compiler="2")
    agent.device.pace = 1.2
    put_kernel(repo, note="changed")
    repo.commit()
    service.pass_a_minute()
    text = visitor("viewer").get("/history/1").text
    assert text.count('class="event warn shift"') == 1
    assert "Shift: environment" in text


def test_a_page_makes_as_many_queries_for_many_rows_as_for_few(service, repo, regression, visitor, request):
    viewer, statements = visitor("viewer"), []
    listening = service.app.state.engine, "before_cursor_execute", lambda *each: statements.append(each)
    event.listen(*listening)
    request.addfinalizer(lambda: event.remove(*listening))

    lists = "/", "/submissions", "/rankings", "/history", "/alerts", "/fleet"

    def costs():
        for path in *lists, "/submissions/2", "/history/1", "/alerts/1":
            statements.clear()
            viewer.get(path).raise_for_status()
            yield path, len(statements)

    few = dict(costs())
    service.add_agent("mac")
    for cost in 220, 240:
        put_kernel(repo, "other", cost=cost)
        repo.commit()
        service.pass_a_minute()
    assert dict(costs()) == few


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 5)), max_size=5), st.sampled_from([0, 0.04, 1]))
def test_an_axis_holds_every_value_between_a_few_even_ticks(values, least_span):
    axis = Axis.covering(values, least_span=least_span)
    assert all(0 <= axis.x(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 8
    assert (axis.x(axis.ticks[0]), axis.x(axis.ticks[-1])) == (0, 100)


def test_a_line_breaks_where_there_is_no_time():
    assert Trace(Axis(0, 10, 5), 4).line([0, 10, None, 5]) == "M12.5,100.0 37.5,0.0h0M87.5,50.0h0"


def test_a_diff_numbers_both_sides_and_leaves_out_what_is_far_from_a_change():
    old = "".join(f"-- {number}\n" for number in range(1, 21))
    lines = [
        (each.kind, each.old, each.new, each.text) for each in code.diffs(((old, old.replace("-- 10\n", "a\nb\n")),))[0]
    ]
    assert len(lines) == 10
    assert lines[4:8] == [
        ("removed", 10, None, "-- 10"),
        ("added", None, 10, "a"),
        ("added", None, 11, "b"),
        ("kept", 11, 12, "-- 11"),
    ]


def test_a_library_leads_to_its_history_and_to_no_source(service, repo, visitor):
    service.agents[0].install_library("blst", cost=50)
    put_kernel(repo, cost=90)
    service.judge(repo.commit())
    viewer = visitor("viewer")
    ranking = viewer.get("/rankings").text
    history = viewer.get(re.search(r">library<.*?(/history/\d+)", ranking, re.DOTALL)[1]).text
    assert "lib:blst 1.0" in history
    assert "/kernels/lib" not in ranking + history
