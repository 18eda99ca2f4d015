"""Stored secrets, and what happens when their key is missing."""

import codecs
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.rig.listener import Reply, inbox, listening
from montfleet_core.errors import UserError
from montfleet_server import backups, serving
from montfleet_server.db.encryption import SecretKind, decrypt, encrypt, ensure_key
from montfleet_server.settings import Settings
from tests.support.fake_device import put_kernel
from tests.support.git_server import private_git
from tests.support.github import GitHubStandIn
from tests.support.service import Service

GIT_TOKEN = "a-git-token"


def everything_stored(service):
    tables = service.sql("select tablename from pg_tables where schemaname = 'public'")
    return str([service.sql(f"select each::text from {table} each") for (table,) in tables])


def test_a_restore_without_the_key_loses_nothing_else_and_each_secret_can_be_set_again(
    bare_service, repo, postgres, tmp_path, monkeypatch, caplog
):
    old, github = bare_service, GitHubStandIn("a/b")
    with (
        listening(private_git(tmp_path, GIT_TOKEN)) as git,
        listening(github) as api,
        inbox() as (url, messages),
    ):
        link = {"repository": "a/b", "token": github.TOKEN, "api_url": f"http://{api}"}
        old.post("/projects", name="demo", repository=f"http://{git}/repo", token=GIT_TOKEN)
        webhook_secret = old.call("PUT", "/projects/demo/github", **link)["webhook_secret"]
        old.post("/destinations", url=url)
        old.add_agent("pi")
        old.settle()
        stored = everything_stored(old)
        assert [each for each in (GIT_TOKEN, github.TOKEN, webhook_secret, url) if each in stored] == []

        monkeypatch.setenv("MONTFLEET_DATABASE_URL", old.settings.database_url.get_secret_value())
        backups.back_up(None, tmp_path / "backup")
        monkeypatch.setenv("MONTFLEET_DATABASE_URL", postgres("template0"))
        monkeypatch.setenv("MONTFLEET_KEY_FILE", str(tmp_path / "new/key"))
        with (tmp_path / "backup").open("rb") as archive:
            problems = backups.restore(None, archive)
        assert [re.search("`montfleet (.*)`", each)[1] for each in problems] == [
            "projects credentials demo --token",
            "projects github demo --new-secret",
            "projects github demo OWNER/NAME",
            "destinations set 1 URL",
        ]

        settings = Settings(mirror_folder=tmp_path / "new/mirrors", public_url=old.settings.public_url)
        serving.prepare(settings, with_worker=False).state.engine.dispose()
        assert all(problem in caplog.text for problem in problems)
        new = Service(settings, tmp_path)
        new.pass_a_minute()
        assert new.get("/submissions/1") == old.get("/submissions/1")
        assert new.items("/projects")[0]["fetch_error"] == problems[0]
        assert new.get("/projects/demo/github")["error"] == "; ".join(problems[1:3])
        assert new.items("/destinations")[0]["last_error"] == problems[3]
        assert new.anonymous.post("/projects/demo/webhook", headers={"X-Gitlab-Token": ""}).status_code == 401

        new.call("PUT", "/projects/demo/credentials", token=GIT_TOKEN)
        renewed = new.post("/projects/demo/github/new-secret")["webhook_secret"]
        new.add_agent("pi")
        put_kernel(repo, cost=105)
        slower = repo.commit()
        for secret, status in (webhook_secret, 401), (renewed, 202):
            assert (
                new.anonymous.post("/projects/demo/webhook", headers={"X-Gitlab-Token": secret}).status_code == status
            )
        new.settle()
        assert (messages, slower in github.statuses) == ([], False)

        new.call("PATCH", "/destinations/1", url=url)
        with settings.key_file.open("a") as file:  # The old key turns up, and opens what was not set again.
            file.write(old.settings.key_file.read_text())
        new.retry_postponed()
        assert (len(messages), github.statuses[slower]["state"]) == (1, "failure")
        assert new.get("/projects/demo/github")["webhook_secret"] == renewed
        new.app.state.engine.dispose()


def test_a_token_that_another_program_quotes_is_not_stored(service, repo):
    with listening(lambda call: Reply(401, {"message": call.headers["authorization"]})) as address:
        service.call("PUT", "/projects/demo/github", repository="a/b", token="quoted-back", api_url=f"http://{address}")
        repo.commit()
        service.pass_a_minute()
    assert "Bearer [hidden]" in service.get("/projects/demo/github")["error"]


def test_replicas_that_start_together_get_one_private_key(tmp_path):
    key_file = tmp_path / "new/key"

    def start(_):
        ensure_key(key_file)
        return encrypt(key_file, "secret")

    with ThreadPoolExecutor(8) as pool:
        stored = list(pool.map(start, range(8)))
    assert (list(key_file.parent.iterdir()), key_file.stat().st_mode & 0o077) == ([key_file], 0)
    key_file.write_bytes(codecs.BOM_UTF8 + key_file.read_bytes().replace(b"\n", b"\r\n"))
    assert {decrypt(key_file, each, SecretKind.GIT_TOKEN, "demo") for each in stored} == {"secret"}


@pytest.mark.parametrize("content", [b"", b"cut-short", b"\xff"])
def test_a_damaged_key_file_is_named_and_left_alone(tmp_path, content):
    (key_file := tmp_path / "key").write_bytes(content)
    with pytest.raises(UserError, match=f"{key_file} is damaged"):
        ensure_key(key_file)
    assert key_file.read_bytes() == content
