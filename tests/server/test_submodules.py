import pytest

from benchmarks.rig.listener import listening
from benchmarks.rig.repository import Repo
from montfleet_core.errors import UserError
from montfleet_core.suite.git import GitError
from montfleet_server.projects.credentials import Remote
from montfleet_server.projects.mirror import Mirror
from montfleet_server.projects.submodule_addresses import allowed_address
from tests.support.fake_device import source
from tests.support.git_server import private_git

HTTPS, SSH = "https://forge.example/team/prover.git", "git@forge.example:team/prover.git"


@pytest.mark.parametrize(
    ("project", "given", "fetched"),
    [
        (HTTPS, "../field.git", "https://forge.example/team/field.git"),
        (HTTPS, "https://Forge.example/other/field/", "https://forge.example/other/field"),
        (HTTPS, "git@forge.example:other/field.git", "https://forge.example/other/field.git"),
        (HTTPS, "git@allowed.example:other/field.git", "https://allowed.example/other/field.git"),
        (SSH, "../../other/field.git", "git@forge.example:other/field.git"),
        (SSH, "ssh://root@forge.example/other/field.git", "git@forge.example:other/field.git"),
        (SSH, "https://forge.example/other/field.git", "https://forge.example/other/field.git"),
        ("/srv/prover", "https://allowed.example/field", "https://allowed.example/field"),
    ],
)
def test_an_address_is_served_as_the_project_is(project, given, fetched):
    assert str(allowed_address(given, project, project, ["allowed.example"])) == fetched


@pytest.mark.parametrize("project", [HTTPS, SSH, "/srv/prover"])
@pytest.mark.parametrize(
    "given",
    [
        *("", "/srv/other", "file:///srv/other", "../../../../other", "ext::true", "--option", "-option:path"),
        *("https://elsewhere.example/a", "https://forge.example@elsewhere.example/a", "https://forge.example:8443/a"),
        *("http://forge.example/a", "git://allowed.example/a", "https://allowed.example/a?b", "forge.example:-a"),
    ],
)
def test_any_other_is_refused(project, given):
    with pytest.raises(UserError):
        allowed_address(given, project, project, ["allowed.example"])


def point_at(repo, library, cost, address="../library"):
    """Commits a kernel of that cost in the library, and then the library in the project."""
    library.write("src/mul.h", source(cost))
    repo.write(".gitmodules", f'[submodule "library"]\npath = vendor\nurl = {address}\n')
    repo.write("kernels/suite.toml", 'paths = ["../vendor/src"]')
    repo.write("kernels/k/kernel.c", '#include "../../vendor/src/mul.h"')
    (repo.path / "vendor").mkdir(exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{library.commit()},vendor")
    return repo.commit()


@pytest.fixture
def listed(bare_service, monkeypatch):
    monkeypatch.setitem(vars(bare_service.settings), "private_submodules", "127.0.0.1/other, 127.0.0.1/library.git")


def test_the_projects_secret_opens_no_repository_that_the_operator_has_not_named(bare_service, repo, tmp_path):
    sha = point_at(repo, Repo(tmp_path / "library"), 100)
    with listening(private_git(tmp_path, "right")) as address:
        mirror = Mirror(bare_service.settings, Remote(f"http://{address}/repo", token="right"))
        mirror.update()
        with pytest.raises(GitError, match="MONTFLEET_PRIVATE_SUBMODULES"):
            mirror.repository.bundle_or_problem(sha, "kernels")


def test_a_new_version_of_a_private_submodule_is_judged_and_blamed(bare_service, repo, tmp_path, listed):
    library = Repo(tmp_path / "library")
    point_at(repo, library, 100)
    with listening(private_git(tmp_path, "right")) as address:
        bare_service.post("/projects", name="demo", repository=f"http://{address}/repo", token="right")
        bare_service.add_agent("pi")
        bare_service.settle()
        culprit = point_at(repo, library, 110)
        repo.commit("Something else")
        bare_service.pass_a_minute()
        assert [alert["commit"] for alert in bare_service.items("/alerts")] == [culprit]


def test_an_untrusted_commit_gets_no_secret_and_no_folder_of_the_server(bare_service, repo, tmp_path, listed):
    library, calls = Repo(tmp_path / "library"), []
    repo.git("switch", "--quiet", "--detach")
    repo.git("update-ref", "refs/pull/1/head", point_at(repo, library, 100))
    repo.git("update-ref", "refs/pull/2/head", point_at(repo, library, 100, address=library.path))
    serve = private_git(tmp_path, "right")

    with listening(lambda call: calls.append(call) or serve(call)) as address:
        mirror = Mirror(bare_service.settings, Remote(f"http://{address}/repo", token="right"))
        mirror.update()
        with pytest.raises(GitError, match=r"the submodule vendor: .* asks for a token"):
            mirror.repository.bundle_or_problem(mirror.resolve("pull/1/head"), "kernels")
        refused = mirror.repository.bundle_or_problem(mirror.resolve("pull/2/head"), "kernels")

    assert "only from a host" in refused.problem
    assert {call.headers.get("authorization") for call in calls if "library" in call.path} == {None}


def test_a_project_that_is_a_checkout_lends_its_own_submodules(bare_service, repo):
    sha = point_at(repo, Repo(repo.path / "vendor"), 100, address="https://elsewhere.example/library")
    mirror = Mirror(bare_service.settings, Remote(str(repo.path)))
    mirror.update()
    assert "../vendor/src/mul.h" in mirror.repository.bundle(sha, "kernels").files
