"""An address shows a colleague the same, and a page says what it shows."""

import csv
import io
import re
from html import unescape
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import follow, sign_in
from tests.support.pushing import change, push

pytestmark = pytest.mark.lengthy

LISTS = "/", "/submissions", "/rankings", "/history", "/alerts"
# What is wider than its box or the screen. A list is asked how wide it would like to be.
CUT_OFF = """() => [...document.querySelectorAll("body :not(svg *, .code, .code *, option, .unseen, .skip, .sprites)")]
  .filter((each) => {
    if (!each.checkVisibility()) return false;
    const { right, width } = each.getBoundingClientRect();
    if (!each.matches("select")) {
      return right > innerWidth + 1 || (getComputedStyle(each).overflowX !== "visible" && each.scrollWidth > width + 1);
    }
    const free = document.body.appendChild(each.cloneNode(true));
    const wanted = free.offsetWidth - 16;  // It has more padding there.
    free.remove();
    return wanted > width;
  }).map((each) => each.outerHTML.slice(0, 100))"""


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def test_every_address_names_the_project_even_if_it_is_the_only_one(service, regression, visitor):
    admin = visitor("admin")
    admin.headers["Accept"] = "text/html"
    for path in *LISTS, "/submit", "/kernels/k":
        assert query_of(str(admin.get(path).url))["project"] == "demo", path
    assert query_of(str(admin.get("/kernels/k").url))["submission"] == "2"

    admin.headers["Accept"] = "*/*"
    for path in *LISTS, "/submit", "/kernels/k", "/fleet", "/submissions/2", "/alerts/1", "/history/1", "/alerts/9":
        text = admin.get(path, follow_redirects=False).text
        links = [urljoin(path, unescape(each)) for each in re.findall(r'<a [^>]*href="([^"#]+)"', text)]
        unnamed = [each for each in links if urlsplit(each).path in (*LISTS, "/submit") and "project=demo" not in each]
        assert (len(links) > 6, unnamed) == (True, []), path
        assert text.count('class="filters"') == text.count('name="project" value="demo"'), path


def test_a_ranking_is_the_same_for_a_colleague_and_after_back_and_fits_a_phone(page, service, repo):
    service.add_agent("the-mac-upstairs").device.pace = 0.5
    public = {"repository": str(repo.path), "is_public": True}
    service.post("/projects", name="montgomery-kernels", **public)
    push(service, repo, message="Tidy the loop, which had grown so long that nobody could read it", cost=105)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/rankings")
    first = {"project": "montgomery-kernels", "device": "pi/host", "field": "bn254-fr", "task": "mul chain"}
    shared = page.url
    assert query_of(shared) == first
    sign_in(page, service)
    assert query_of(page.url)["project"] == "demo"
    page.goto(shared)
    expect(page.locator(".masthead summary").first).to_have_text("montgomery-kernels")

    page.get_by_label("Device").dispatch_event("pointerdown")
    page.get_by_label("Device").select_option("the-mac-upstairs/host")
    expect(page.locator("caption")).to_have_text("bn254-fr · mul chain · the-mac-upstairs/host")
    assert query_of(page.url) == first | {"device": "the-mac-upstairs/host"}
    page.go_back()
    expect(page.locator("caption")).to_have_text("bn254-fr · mul chain · pi/host")
    page.wait_for_load_state()
    expect(page.get_by_label("Device")).to_have_value("pi/host")

    for path in *LISTS, "/fleet", "/alerts/1", "/history/1", "/submissions/3", "/kernels/k":
        page.goto(f"{path}?project=montgomery-kernels")
        assert page.evaluate(CUT_OFF) == [], path
    follow(page, "History")
    expect(page.locator("caption")).to_have_text("Series of montgomery-kernels")


def test_the_list_is_filtered_by_what_it_shows(service, repo, fork, visitor):
    viewer = visitor("viewer")
    for name in "Größer/Über_100%", "uber-100x":
        repo.git("switch", "--quiet", "--create", name, "main")
        sha = change(repo, message=name, cost=105)
        service.post("/submissions", ref=name)

    def found(**filters):
        return [each["id"] for each in viewer.get("/submissions", params=filters | {"format": "json"}).json()["items"]]

    assert [found(state=state) for state in ("held", "queued", "done")] == [[2], [4, 3], [1]]
    assert found(outcome="passed") == [1]
    assert [found(ref=text) for text in ("üBER", "%", "r_1", " R-100 ", ".", "\\", "(")] == [
        [3],
        [3],
        [3],
        [4],
        [],
        [],
        [],
    ]
    assert found(ref=sha[:10].upper()) == found(ref=sha) == [4]
    text = viewer.get("/submissions?state=held&ref=7").text
    assert '<option value="held" selected>' in text
    assert "Submissions to demo <span>· ref 7</span> <span>· state held</span>" in text


def test_an_empty_export_has_its_header(service, regression, visitor):
    viewer = visitor("viewer")

    def tables(query):
        paths = *LISTS, "/fleet", "/submissions/2", "/history/1"
        return {path: list(csv.reader(io.StringIO(viewer.get(f"{path}?format=csv{query}").text))) for path in paths}

    headers = {path: [header] for path, (header, _, *_) in tables("").items()}
    service.sql("update commits set position = null")
    empty = tables("&state=none&device=none")
    assert empty == headers
