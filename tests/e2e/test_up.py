import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually, montfleet, up

pytestmark = pytest.mark.lengthy


@pytest.fixture
def project(tmp_path):
    repo = Repo(tmp_path / "project")
    repo.put_fixture("only", "sound")
    repo.commit()
    return f"--repo={repo.path}", "--device=host"


def processes_that_use(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str(folder) in f"{(process / 'cwd').readlink()} {(process / 'cmdline').read_text()}":
                found.append(process.name)
    return found


def postmaster(data):
    """Its process, and the temporary folder that holds its socket."""
    lines = (data / "database/data/postmaster.pid").read_text().splitlines()
    return int(lines[0]), Path(lines[4]).parent


def kill_database(data):
    pid, _ = postmaster(data)
    os.kill(pid, signal.SIGKILL)


def test_ctrl_c_stops_everything_and_a_second_start_finds_the_data(project, tmp_path):
    data = tmp_path / "data"
    with up(data, *project) as first:
        report, token = first.wait_for(1), (data / "admin-token").read_text()
        webhook_secret = first.get("/projects/project/github")["webhook_secret"]
        assert (data / "secret-key").stat().st_mode & 0o077 == 0
        assert "already using" in montfleet("up", "--data", data).stderr
        assert processes_that_use(data)
    assert (first.process.returncode, processes_that_use(data)) == (0, [])
    assert "Traceback" not in first.log.read_text()
    assert "no server" in montfleet("devices").stderr

    with up(data, "--device=host") as second:
        assert second.get("/submissions/1")["results"] == report["results"]
        assert (data / "admin-token").read_text() == token
        assert second.get("/projects/project/github")["webhook_secret"] == webhook_secret
        assert [len(second.get(path)["items"]) for path in ("/projects", "/devices")] == [1, 1]
        kill_database(data)
        eventually(lambda: "the database is running again" in second.log.read_text())
        assert second.judge("main")["state"] == "done"

        (data / "database/data/PG_VERSION").write_text("damaged")
        kill_database(data)
        eventually(lambda: second.log.read_text().count("is being started again") == 2)
    assert (second.process.returncode, processes_that_use(data)) == (0, [])


def test_a_start_after_a_kill_takes_over(project, tmp_path):
    data = tmp_path / "data"
    with up(data, *project) as first:
        _, scratch = postmaster(data)
        first.process.send_signal(signal.SIGKILL)
    with up(data, *project) as second:
        assert not scratch.exists()
        assert second.judge("main")["state"] == "done"
    eventually(lambda: not processes_that_use(data))


def test_with_no_repository_it_uses_the_bundled_suite(tmp_path):
    with up(tmp_path / "data", "--device=host", cwd=tmp_path) as server:
        report = server.judge("main", kernels=["cios"], variants=["w64"], fields=["bn254-fr"], ops=["mul"])
        assert (report["project"], report["counts"]) == ("bundled", {"added": 2})
