import re

import pytest

EVERYONE = {"nobody", "viewer", "submitter", "admin", "agent"}
VIEWERS, SUBMITTERS, ADMINS = {"viewer", "submitter", "admin"}, {"submitter", "admin"}, {"admin"}

# The first pattern that matches a route says who is let in.
POLICY = [
    ("GET /(healthz|readyz)", EVERYONE),
    ("POST /agent/enrolment|POST /projects/.*/webhook", set()),  # They have secrets of their own.
    (".* /agent/.*", {"agent"}),
    (".* /(tokens|destinations|invitations).*|.*/git(hub|lab).*", ADMINS),
    ("POST .*/approve|(POST|PATCH|PUT) /(projects|devices).*", ADMINS),
    ("GET .*|POST /sign-in-links", VIEWERS),
    (".* /(submissions|alerts|mutes).*", SUBMITTERS),
]


def token_of(service, role):
    return service.post("/tokens", name=f"a {role}", role=role)


def test_every_route_lets_in_exactly_its_roles(service):
    headers = {role: {"Authorization": f"Bearer {token_of(service, role)['token']}"} for role in VIEWERS}
    headers |= {"nobody": {}, "agent": service.agents[0].headers}
    routes = [(method.upper(), path) for path, methods in service.app.openapi()["paths"].items() for method in methods]
    assert len(routes) > 30
    for method, path in routes:
        route = f"{method} {path.removeprefix('/api/v1')}"
        url = "http://testserver" + re.sub(r"\{\w+\}", "999", path)
        answers = {role: service.anonymous.request(method, url, headers=each) for role, each in headers.items()}
        let_in = {role for role, answer in answers.items() if answer.status_code not in (401, 403)}
        assert let_in == next(roles for pattern, roles in POLICY if re.fullmatch(pattern, route)), route


def test_a_token_is_stored_only_as_a_hash(bare_service):
    secret = token_of(bare_service, "viewer")["token"]
    assert secret not in str(bare_service.sql("select * from tokens")) + bare_service.admin.get("/tokens").text


@pytest.mark.parametrize(("ending", "message"), [("revoked_at", "revoked"), ("expires_at", "expired")])
def test_a_token_that_has_ended_says_how(bare_service, ending, message):
    token = token_of(bare_service, "viewer")
    bare_service.sql(f"update tokens set {ending} = now() where id = {token['id']}")
    response = bare_service.client(token["token"]).get("/devices")
    assert response.status_code == 401
    assert message in response.json()["detail"]


def test_a_sign_in_link_works_once_and_its_session_ends_with_the_token(service):
    token, browser = token_of(service, "viewer"), service.anonymous
    link = service.client(token["token"]).post("/sign-in-links").json()["url"]
    assert browser.get("http://testserver/alerts").status_code == 401
    assert [browser.get(link).status_code for _ in range(2)] == [200, 401]
    assert browser.get("http://testserver/alerts").status_code == 200
    assert browser.get("/alerts").status_code == 401  # The API takes no cookie.

    service.call("DELETE", f"/tokens/{token['id']}")
    assert browser.get("http://testserver/alerts").status_code == 401


def test_only_a_public_project_is_readable_with_no_token(service, repo):
    service.post("/projects", name="open", repository=str(repo.path), is_public=True)
    service.settle()
    visitor = service.anonymous
    assert [each["project"] for each in visitor.get("/submissions").json()["items"]] == ["open"]
    assert len(visitor.get("/series").json()["items"]) == 8
    assert [visitor.get(f"/submissions/{number}").status_code for number in (1, 2)] == [401, 200]
    assert visitor.get("/series/1").status_code == 401
    assert visitor.get("/rankings?project=demo").status_code == 404
    assert visitor.get("/devices").status_code == 401


def test_an_oversized_request_is_refused(bare_service):
    assert bare_service.admin.post("/submissions", content=b" " * (26 * 2**20)).status_code == 413


def test_no_route_tells_a_stranger_the_name_of_a_device_or_a_private_project(service, repo):
    service.sql("update projects set is_public = true")
    outsider = service.add_agent("outsider")
    service.add_agent("hushed-phone")
    service.post("/projects", name="hushed-project", repository=str(repo.path))
    private = service.post("/submissions", ref="main", project="hushed-project", devices=["hushed-phone"])["id"]
    routes = [(method, path) for path, methods in service.app.openapi()["paths"].items() for method in methods]
    routes += [("get", path) for path in ("/", "/submissions", "/rankings", "/history", "/alerts", "/fleet", "/submit")]
    routes += [("get", path) for path in ("/submissions/{id}", "/history/{id}", "/alerts/{id}", "/kernels/{name}")]
    routes.append(("get", "/submissions/{id}/changes/head"))
    near_misses = [{}, {"project": "hushed-projec"}, {"device": "hushed-phon/host"}, {"device": "x", "format": "csv"}]
    for method, path in routes:
        url = "http://testserver" + re.sub(r"\{\w+\}", str(private), path.replace("{name}", "hushed-projec"))
        asked = [({}, query) for query in (near_misses if method == "get" else [{}])]
        for headers, query in [*asked, (outsider.headers, near_misses[2])]:
            answer = service.anonymous.request(method, url, params=query, headers=headers)
            assert not re.search("hushed-(phone|project)", answer.text), (method, url, query)

    for path in "/rankings", "/series":
        real, unreal = (service.anonymous.get(path, params={"device": f"{name}/host"}) for name in ("outsider", "no"))
        assert (real.status_code, real.json()) == (unreal.status_code, unreal.json())
        assert service.anonymous.get(path, params={"device": "PI/host"}).json()["items"]
        assert "did you mean" in service.admin.get(path, params={"project": "demo", "device": "pi/hos"}).text
