"""Whatever the user's git is set to do, and whichever hash a repository has."""

import shutil
import subprocess

import pytest

from benchmarks.rig.listener import inbox, listening
from benchmarks.rig.repository import Repo
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import Repository
from montfleet_core.suite.locating import BUNDLED_SUITE
from montfleet_server.projects.credentials import Remote
from montfleet_server.projects.mirror import Mirror
from montfleet_server.settings import Settings
from montfleet_server.single_machine.repositories import commit_bundled_suite
from tests.server.test_private_code import upload
from tests.support.fake_device import put_kernel
from tests.support.git_server import private_git
from tests.support.github import GitHubStandIn

UNUSUAL_SETTINGS = """
[safe]
bareRepository = explicit
[log]
showSignature = true
[color]
ui = always
[i18n]
logOutputEncoding = ISO-8859-1
[status]
showUntrackedFiles = no
[init]
templateDir = {home}/template
[core]
hooksPath = {home}/template/hooks
excludesFile = {home}/ignored
autocrlf = true
safecrlf = true
abbrev = 5
[commit]
gpgSign = true
[fetch]
prune = true
pruneTags = true
[submodule]
recurse = true
"""


def first_kernel(folder, object_format="sha1"):
    repo = Repo(folder, object_format)
    put_kernel(repo)
    repo.commit()
    return repo


def mirror_of(remote, folder):
    mirror = Mirror(Settings(database_url="", mirror_folder=folder / "mirrors"), remote)
    mirror.update()
    return mirror


@pytest.fixture
def make_git_unusual(tmp_path, monkeypatch):
    """Every hook fails, and the variables name another repository, as they do inside a hook."""
    home = tmp_path / "home"
    other = Repo(home / "other")
    (home / "template/hooks").mkdir(parents=True)
    for name in "reference-transaction", "prepare-commit-msg":
        (home / "template/hooks" / name).write_text("#!/bin/sh\nexit 1\n")
        (home / "template/hooks" / name).chmod(0o755)
    (home / "ignored").write_text("*.h\n")
    (home / "config").write_text(UNUSUAL_SETTINGS.format(home=home))
    variables = {
        "GIT_CONFIG_GLOBAL": home / "config",
        "GIT_DIR": other.path / ".git",
        "GIT_WORK_TREE": other.path,
        "GIT_INDEX_FILE": other.path / ".git/index",
        "GIT_OBJECT_DIRECTORY": other.path / ".git/objects",
        "GIT_NAMESPACE": "other",
        "GIT_DEFAULT_HASH": "sha256",
        "GIT_ICASE_PATHSPECS": "1",
    }

    def apply():
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return apply


def test_a_signed_commit_is_judged_under_unusual_settings(bare_service, repo, tmp_path, make_git_unusual):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    repo.git("switch", "--quiet", "--create", "slow")
    put_kernel(repo, cost=105)
    signing = "-c", "gpg.format=ssh", "-c", f"user.signingKey={tmp_path / 'key'}"
    repo.git(*signing, "commit", "--all", "--gpg-sign", "--message=Réduire")
    make_git_unusual()

    bare_service.post("/projects", name="demo", repository=str(repo.path))
    bare_service.add_agent("pi")
    report = bare_service.judge("slow")
    assert (report["subject"], report["counts"]) == ("Réduire", {"slower": 4, "identical": 4})


def test_a_checkout_is_read_under_unusual_settings(repo, make_git_unusual):
    repo.write("kernels/k/new.c", "")
    make_git_unusual()
    checkout = Repository.containing(repo.path / "kernels")
    assert checkout.path == repo.path
    assert checkout.text("status", "--porcelain") == "?? kernels/k/new.c"
    assert "k/kernel.toml" in checkout.bundle(checkout.resolve("HEAD"), "kernels").files


def test_the_bundled_suite_is_committed_whole_under_unusual_settings(tmp_path, make_git_unusual):
    make_git_unusual()
    commit_bundled_suite(tmp_path / "bundled")
    committed = Repository(tmp_path / "bundled").bundle("main", "kernels")
    assert committed.digest == Bundle.from_folder(BUNDLED_SUITE).digest


def test_settings_from_variables_hold_beside_a_token(tmp_path, monkeypatch):
    repo = first_kernel(tmp_path / "repo", "sha256")
    with listening(private_git(tmp_path, "right")) as address:
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.http://{address}/repo.insteadOf")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", f"http://{address}/old-name")
        mirror = mirror_of(Remote(f"http://{address}/old-name", token="right"), tmp_path)
    assert mirror.resolve("main") == repo.git("rev-parse", "main")


@pytest.mark.parametrize("protocol", ["0", "2"])
def test_a_mirror_follows_its_repository_from_one_hash_to_the_other(tmp_path, monkeypatch, protocol):
    (tmp_path / "config").write_text(f"[protocol]\nversion = {protocol}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    for object_format in "sha1", "sha256", "sha1":
        repo = first_kernel(tmp_path / "repo", object_format)
        assert mirror_of(Remote(str(repo.path)), tmp_path).resolve("main") == repo.git("rev-parse", "main")
        shutil.rmtree(repo.path)


def test_a_sha256_repository_works_from_a_push_to_an_alert(bare_service, tmp_path):
    service, repo = bare_service, first_kernel(tmp_path / "repo", "sha256")
    good = repo.git("rev-parse", "main")
    service.post("/projects", name="demo", repository=str(repo.path))
    service.add_agent("pi")
    with listening(github := GitHubStandIn("o/r")) as address, inbox() as (url, messages):
        service.call("PUT", "/projects/demo/github", repository="o/r", token=github.TOKEN, api_url=f"http://{address}")
        service.post("/destinations", url=url)
        service.settle()
        put_kernel(repo, cost=105)
        uploaded = service.judge(good, worktree=upload(repo))
        culprit = repo.commit()
        put_kernel(repo, cost=105, edit=1)
        tip = repo.commit()
        service.pass_a_minute()
        by_hash = service.judge(culprit, base=good[:10])

    assert len(tip) == 64
    assert (uploaded["base"], uploaded["counts"], uploaded["on_main"]) == (good, {"slower": 4}, False)
    assert (by_hash["head"], by_hash["base"], by_hash["counts"]) == (culprit, good, {"slower": 4})
    assert [alert["commit"] for alert in service.items("/alerts")] == [culprit]
    assert f"montfleet compare {good[:10]} {culprit[:10]}" in messages[0]["message"]
    assert github.statuses[tip]["state"] == "failure"
    service.anonymous.get(service.post("/sign-in-links")["url"])
    for page in "/alerts/1", "/history/1", f"/submissions/{by_hash['id']}":
        assert culprit[:10] in service.anonymous.get(f"http://testserver{page}").text
