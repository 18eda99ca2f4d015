import base64
import getpass
import os
import shutil
import subprocess

import pytest

from benchmarks.rig.cluster import free_port
from benchmarks.rig.listener import listening
from benchmarks.rig.running import eventually
from montfleet_core.suite.bundle import Bundle
from tests.conftest import missing
from tests.support.fake_device import put_kernel
from tests.support.git_server import private_git


def upload(repo):
    files = Bundle.from_folder(repo.path / "kernels").files
    return {path: base64.b64encode(content).decode() for path, content in files.items()}


def test_a_working_tree_is_judged_and_never_enters_the_history(service, repo):
    put_kernel(repo, cost=105)
    report = service.judge("main", worktree=upload(repo))
    assert (report["counts"], report["on_main"]) == ({"slower": 4, "identical": 4}, False)
    service.pass_a_minute()
    assert (service.items("/alerts"), len(service.get("/series/1")["points"])) == ([], 1)


def test_a_submitters_working_tree_needs_approval(service, repo):
    submitter = service.client(service.post("/tokens", name="someone")["token"])
    assert submitter.post("/submissions", json={"ref": "main", "worktree": upload(repo)}).json()["awaits_approval"]


@pytest.mark.parametrize("path", ["/absolute", "k/../../up", "k", "k/.hidden"])
def test_a_working_tree_cannot_hold_any_path(service, repo, path):
    response = service.admin.post("/submissions", json={"ref": "main", "worktree": upload(repo) | {path: ""}})
    assert "not a usable name" in response.json()["detail"]


def test_recorded_operands_reach_the_device_and_stay_out_of_the_history(service):
    options = {"fields": ["bn254-fr"], "inputs": ["recorded"]}
    report = service.judge("main", operands={"pairs": [["0x1", "0x2"]]}, **options)
    assert (report["on_main"], service.agents[0].served[-1].selection.operands.pairs) == (False, (("0x1", "0x2"),))
    too_large = {"ref": "main", "operands": {"pairs": [["0x1", hex(2**255)]]}, **options}
    assert "not below the modulus" in service.admin.post("/submissions", json=too_large).json()["detail"]


def test_a_token_in_the_address_is_taken_out_and_can_be_replaced(bare_service, repo):
    with listening(private_git(repo.path.parent, "right")) as address:
        refusal = bare_service.admin.post(
            "/projects", json={"name": "p", "repository": f"http://u:hunter2@{address}/repo"}
        )
        assert "cannot fetch" in refusal.text
        assert "hunter2" not in refusal.text
        project = bare_service.post("/projects", name="p", repository=f"http://u:right@{address}/repo")
        assert project["repository"] == f"http://{address}/repo"
        assert bare_service.admin.put("/projects/p/credentials", json={"token": "wrong"}).status_code == 422
        bare_service.call("PUT", "/projects/p/credentials", token="right")

        bare_service.add_agent("pi")
        fork = bare_service.admin.post("/submissions", json={"ref": "main", "repo": f"http://{address}/repo/.git"})
        assert "it asks for a token" in fork.text


@pytest.fixture
def sshd(tmp_path):
    """Its port. It lets this user in with the key `deploy`."""
    if not (program := shutil.which("sshd", path="/usr/sbin")):
        missing("this needs sshd")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103
    for name in "host", "deploy":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    port = free_port()
    options = (
        f"ListenAddress=127.0.0.1:{port}",
        f"AuthorizedKeysFile={tmp_path}/deploy.pub",
        "StrictModes=no",
        "PidFile=none",
    )
    command = [
        program,
        "-D",
        "-f",
        "/dev/null",
        "-h",
        tmp_path / "host",
        "-E",
        tmp_path / "log",
        *(f"-o{o}" for o in options),
    ]
    with subprocess.Popen(command) as daemon:
        eventually(
            lambda: daemon.poll() or ((tmp_path / "log").exists() and "listening" in (tmp_path / "log").read_text())
        )
        yield port
        daemon.terminate()


def test_a_deploy_key_fetches_over_ssh_even_as_windows_saves_it(bare_service, repo, sshd, tmp_path):
    project = {"name": "p", "repository": f"ssh://{getpass.getuser()}@127.0.0.1:{sshd}{repo.path}"}
    stranger = bare_service.admin.post("/projects", json=project | {"deploy_key": (tmp_path / "host").read_text()})
    assert "Permission denied" in stranger.text
    key = "\ufeff" + (tmp_path / "deploy").read_text().strip().replace("\n", "\r\n")
    assert "PRIVATE" not in str(bare_service.post("/projects", **project, deploy_key=key))
