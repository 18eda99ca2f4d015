"""An agent whose own folder is damaged or full."""

import random
import resource
import subprocess
import sys

import pytest

from benchmarks.rig.disks import damage, with_file_limit
from benchmarks.rig.listener import Reply, listening
from benchmarks.rig.running import COMMAND, eventually
from montfleet_agent.service.state import PendingUpdate, StateFolder
from montfleet_core.errors import UserError
from montfleet_core.protocol.jobs import Credentials, Update

PENDING = PendingUpdate(job=12, update=Update(attempt=1, activity="timing"))
CREDENTIALS = Credentials(name="pi", token="secret")


@pytest.mark.parametrize("change", [lambda _: b"", lambda text: text[:20], lambda text: text.replace(b"12", b"13", 1)])
def test_a_damaged_outbox_is_dropped(tmp_path, change):
    state, outbox = StateFolder(tmp_path), tmp_path / "outbox.json"
    state.keep(PENDING)
    assert list(state.unsent()) == [PENDING]
    outbox.write_bytes(change(outbox.read_bytes()))
    assert (list(state.unsent()), outbox.exists()) == ([], False)


def test_an_outbox_that_cannot_be_written_stops_nothing_and_leaves_nothing(tmp_path, caplog):
    state = StateFolder(tmp_path)
    (tmp_path / "outbox.json").mkdir()
    state.keep(PENDING)
    state.discard()
    assert "cannot keep results" in caplog.text
    assert (list(state.unsent()), [path.name for path in tmp_path.iterdir()]) == ([], ["outbox.json"])


@pytest.mark.parametrize("how", ["halved", "emptied", "overwritten"])
def test_a_damaged_identity_is_named_with_its_remedy(tmp_path, how):
    state = StateFolder(tmp_path)
    state.remember("http://127.0.0.1:1", CREDENTIALS)
    damage(tmp_path / "identity.json", how, random.Random(1))
    with pytest.raises(UserError, match=r"identity\.json is damaged.*devices add"):
        state.identity()


@pytest.mark.skipif(sys.platform != "linux", reason="It changes another process's limit")
def test_an_agent_that_cannot_write_says_so_and_takes_no_job_until_it_can(tmp_path):
    paths = []

    def server(call):
        paths.append(call.path)
        return Reply(200, b"null")

    with listening(server) as address:
        StateFolder(tmp_path).remember(f"http://{address}", CREDENTIALS)
        command = [*with_file_limit(100), *COMMAND, "agent", f"--state={tmp_path}", "--device=host"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as agent:
            try:
                assert f"taking no job until this is put right: cannot work in {tmp_path}" in agent.stderr.readline()
                assert paths == []
                resource.prlimit(agent.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
                eventually(lambda: any("/claim" in path for path in paths))
            finally:
                agent.kill()
