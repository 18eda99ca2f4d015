"""Who may read a page, and who may send a form."""

from tests.support.client import Client
from tests.support.fake_device import put_kernel

LISTS = ["/", "/submissions", "/rankings", "/history", "/alerts"]
DETAILS = ["/submissions/1", "/history/1", "/alerts/1", "/kernels/k?submission=1"]


def statuses(client, paths):
    return {path: client.get(path).status_code for path in paths}


def test_with_no_token_only_public_projects_are_readable(service, repo, regression, visitor):
    stranger, everything = visitor(), [*LISTS, *DETAILS, "/fleet", "/submit"]
    assert statuses(stranger, everything) == dict.fromkeys(everything, 401)

    repo.git("switch", "--quiet", "--orphan", "public")
    put_kernel(repo, "shown")
    repo.commit("For everyone")
    service.post("/projects", name="open", repository=str(repo.path), main_branch="public", is_public=True)
    service.settle()
    stranger.cookies["montfleet_session"] = "one that has ended"
    for path in *LISTS, "/kernels/shown":
        for answer in stranger.get(path), stranger.get(path, params={"format": "json"}):
            assert answer.status_code == 200, path
            assert not any(secret in answer.text for secret in ("demo", "Tidy the loop", regression[:10])), path

    private = [*DETAILS, *(f"{path}?project=demo" for path in LISTS), "/fleet", "/?project=unknown"]
    private += [f"{path}{'&' if '?' in path else '?'}format=csv" for path in private]
    assert statuses(stranger, private) == dict.fromkeys(private, 401)
    assert statuses(visitor("viewer"), DETAILS) == dict.fromkeys(DETAILS, 200)


def test_each_form_lets_in_exactly_its_roles(service, regression, fork, visitor):
    service.sql("update projects set is_public = true")
    roles = [None, "viewer", "submitter", "admin"]
    clients = [visitor(role) for role in roles]
    for path, form, least in [
        ("/submit", {"ref": "main"}, "submitter"),
        (f"{fork}/approve", {}, "admin"),
        (f"{fork}/cancel", {}, "submitter"),
        (f"{fork}/retry", {}, "submitter"),
        ("/alerts/1/triage", {"state": "acknowledged"}, "submitter"),
        ("/fleet/1", {"duty": "draining"}, "admin"),
    ]:
        count = roles.index(least) + 1
        answers = [client.post(path, data=form, follow_redirects=False).status_code for client in clients[:count]]
        assert answers == [401, *[403] * (count - 2), 303], path
    assert 'action="/fleet' not in clients[2].get("/fleet").text
    assert [client.get("/fleet/1/retire").status_code for client in clients] == [401, 403, 403, 200]
    assert '<form method="post" action="/submissions' not in clients[1].get(fork).text


def test_a_form_from_another_site_does_nothing(service, fork, visitor):
    admin = visitor("admin")
    del admin.headers["Origin"]
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://testserver.example"},
        {"Origin": "http://testserver:8000"},
        {"Origin": "http://testserver", "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        for path in f"{fork}/approve", "/sign-in", "/sign-out":
            assert admin.post(path, headers=headers).status_code == 403, (path, headers)
    assert service.get(fork)["awaits_approval"]


def test_signing_in_takes_only_a_persons_token_and_never_leaves_the_site(service, visitor):
    def sign_in(token, destination="/"):
        return visitor().post("/sign-in", data={"token": token, "destination": destination}, follow_redirects=False)

    agents = service.agents[0].headers["Authorization"].removeprefix("Bearer ")
    assert [sign_in(token).status_code for token in ("", "mf_guess", agents)] == [401, 401, 403]
    token = service.post("/tokens", name="ada", role="viewer")["token"]
    for destination in "//example.test", "/\\example.test", "https://example.test", "/\t/example.test":
        assert sign_in(token, destination).headers["location"] == "/"
    assert "HttpOnly" in sign_in(token).headers["set-cookie"]


def test_bad_input_gets_a_page_that_names_the_cause(regression, visitor):
    admin = visitor("admin")
    for answer, status, words in [
        (admin.get("/nowhere"), 404, "no such page"),
        (admin.get("/submissions/99"), 404, "no submission 99"),
        (admin.get("/kernels/missing"), 404, "no kernel"),
        (admin.get("/?project=deom"), 404, "did you mean"),
        (admin.get("/history?kernel=%00"), 422, "Kernel: "),
        (admin.get("/history/1?last=0"), 422, "Last: "),
        (admin.get("/rankings?device=missing"), 200, "No such ranking"),
        (admin.post("/submit", data={"ref": "main", "kernels": "k, othre"}), 422, "did you mean"),
        (admin.post("/fleet/99", data={"duty": "active"}), 404, "no device 99"),
        (admin.post("/fleet/1", data={"duty": "gone"}), 422, "draining"),
        (admin.post("/alerts/1/triage", data={"state": "accepted", "reason": " "}), 422, "needs a reason"),
    ]:
        assert (answer.status_code, words in answer.text, "<main" in answer.text) == (status, True, True), answer.url


def test_a_new_service_says_what_to_do_next(bare_service):
    browser = Client(bare_service.app)
    browser.get(bare_service.post("/sign-in-links")["url"])
    for path in *LISTS, "/fleet":
        text = browser.get(path).raise_for_status().text
        assert "montfleet projects add" in text, path
        assert 'class="empty"' in text, path
