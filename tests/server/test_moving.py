"""A project whose repository or main branch gets a new name."""

import pytest

from benchmarks.rig.listener import listening
from benchmarks.rig.repository import Repo
from montfleet_server.single_machine.first_records import ensure_project
from montfleet_server.single_machine.repositories import UserRepository
from tests.support.fake_device import put_kernel
from tests.support.forge import People
from tests.support.git_server import private_git
from tests.support.github import GitHubStandIn


@pytest.fixture
def hosted(service, repo, tmp_path):
    """The folder that is served, and its address. The project is fetched from team/demo there, with a token."""
    folder = tmp_path / "hosted"
    repo.git("clone", "--quiet", "--bare", ".", str(folder / "team/demo.git"))
    with listening(private_git(folder, "right")) as address:
        service.post("/projects/demo/move", repository=f"http://{address}/team/demo.git", token="right")
        yield folder, f"http://{address}"


def refusal(service, **request):
    response = service.admin.post("/projects/demo/move", json=request)
    assert response.status_code == 422
    return response.json()["detail"]


def test_history_goes_on_at_the_new_address_and_an_unrelated_one_is_refused(service, repo, tmp_path):
    (stranger := Repo(tmp_path / "stranger")).commit("Another project")
    assert "no commit of demo's history" in refusal(service, repository=str(stranger.path))
    assert "cannot fetch" in refusal(service, repository=str(tmp_path / "nothing"))
    put_kernel(repo, cost=90)
    repo.commit()
    repo.git("branch", "--move", "trunk")
    moved = repo.path.rename(tmp_path / "moved")
    assert "no branch 'main'" in refusal(service, repository=str(moved))

    service.post("/projects/demo/move", repository=str(moved), main_branch="trunk")
    service.settle()
    assert [point["verdict"] for point in service.get("/series/1")["points"]] == ["added", "faster"]


def test_the_secret_does_not_follow_to_another_host(service, hosted):
    with listening(private_git(hosted[0], "right")) as other:
        assert "it asks for a token" in refusal(service, repository=f"http://{other}/team/demo.git")


def test_git_follows_a_renaming_on_the_forge_with_its_secret(service, repo, hosted):
    folder, address = hosted
    with listening(forge := GitHubStandIn("team/demo")) as api:
        People(service, repo, forge, api)
        (folder / "team").rename(folder / "crew")
        forge.rename("crew/demo")
        service.worker.make_rounds(600)
        service.do_tasks()
    service.pass_a_minute()
    [project] = service.items("/projects")
    assert (project["repository"], project["fetch_error"]) == (f"{address}/crew/demo.git", None)


def test_up_knows_its_project_by_an_address_that_holds_a_token(service, hosted, tmp_path):
    named = UserRepository(f"{hosted[1]}/team/demo.git".replace("//", "//right@"), was_named=True)
    with service.sessions.begin() as session:
        ensure_project(session, service.settings, named, tmp_path)
    assert [project["name"] for project in service.get("/projects")["items"]] == ["demo"]
