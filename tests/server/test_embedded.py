import os
import signal

import pytest

from benchmarks.rig.running import eventually
from montfleet_core.errors import UserError
from montfleet_server.db import embedded
from montfleet_server.db.embedded import EmbeddedPostgres


def test_a_database_that_will_not_come_back_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_RESTART_PAUSES", (0, 0))
    database = EmbeddedPostgres(tmp_path)
    with database.running():
        os.kill(int((tmp_path / "data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        (tmp_path / "data/PG_VERSION").write_text("damaged")
        with pytest.raises(UserError, match=r"(?s)does not start again.*PG_VERSION"):
            eventually(database.restart_if_dead)
