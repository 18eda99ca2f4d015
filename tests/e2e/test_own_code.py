"""docs/your-code.md, followed in a private repository."""

import json
import re
from pathlib import Path

import pytest

from benchmarks.rig.listener import listening
from benchmarks.rig.repository import FIXTURES, Repo
from benchmarks.rig.running import montfleet, up
from tests.support.git_server import private_git

PAGE = (Path(__file__).parents[2] / "docs/your-code.md").read_text(encoding="utf-8")
TOKEN = "not-for-any-log"
ONE_CASE = "--op=mul", "--workload=chain"


def field_header(fixture):
    return (FIXTURES / fixture / "kernel.c").read_text().replace("void mont_mul(", "static inline void field_mul(")


@pytest.mark.lengthy
def test_an_edit_to_a_private_header_is_slower_before_it_is_committed_and_an_alert_once_pushed(tmp_path):
    repo = Repo(tmp_path / "prover")
    repo.write("src/field.h", field_header("sound"))
    assert montfleet("init", cwd=repo.path).returncode == 0
    for name, content in re.findall(r"```\w+\n(?:#|//) (kernels/\S+)\n(.*?)```", PAGE, re.DOTALL):
        repo.write(name, content)
    repo.commit()
    repo.git("clone", "--quiet", "--bare", ".", str(tmp_path / "hosted/prover.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "hosted/prover.git"))
    repo.git("fetch", "--quiet")
    (other := Repo(tmp_path / "other")).put_fixture("only", "sound")
    other.commit()

    with (
        listening(private_git(tmp_path / "hosted", TOKEN)) as address,
        up(tmp_path / "data", f"--repo={other.path}", "--device=host") as server,
    ):
        add = "projects", "add", f"http://{address}/prover.git"
        assert "it asks for a token" in montfleet(*add).stderr
        assert montfleet(*add, "--token", MONTFLEET_GIT_TOKEN=TOKEN).returncode == 0
        server.judge("main", project="prover")

        repo.write("src/field.h", field_header("slower-by-5-percent"))
        submit = "submit", "--project=prover", "--wait", "--json", *ONE_CASE
        assert "uncommitted changes" in montfleet(*submit, "main", cwd=repo.path).stderr
        for command in ("compare", "--json", *ONE_CASE), (*submit, "--worktree"):
            assert [row["verdict"] for row in json.loads(montfleet(*command, cwd=repo.path).stdout)["results"]] == [
                "slower"
            ]
        assert server.items("/alerts") == []

        culprit = repo.commit()
        assert "Push them" in montfleet(*submit, "main", cwd=repo.path).stderr
        repo.git("push", "--quiet", "origin", "main")
        montfleet(*submit, "main", cwd=repo.path)
        assert [alert["commit"] for alert in server.items("/alerts")] == [culprit]
        assert TOKEN not in json.dumps(server.items("/projects")) + server.log.read_text()
