import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families
from psycopg.conninfo import make_conninfo

from benchmarks.rig.running import montfleet
from montfleet_core.errors import UserError
from montfleet_server.db.connection import migrate
from montfleet_server.settings import Settings
from tests.support.fake_device import put_kernel
from tests.support.service import Service

REPORTS = "/submissions/1", "/submissions/2", "/alerts", "/rankings", "/series/1", "/projects", "/devices"


@pytest.fixture
def filled(service, repo):
    """Its second submission raised an alert."""
    put_kernel(repo, cost=105)
    repo.commit()
    service.pass_a_minute()
    return service


def reports(service):
    return json.dumps([service.get(path) for path in REPORTS])


def url_of(service):
    return service.settings.database_url.get_secret_value()


def open_service(like, url, folder):
    return Service(Settings(**dict(like.settings) | {"database_url": url}), folder)


def test_a_backup_restored_into_an_empty_database_gives_the_same_reports(filled, postgres, tmp_path):
    archive, empty = tmp_path / "backup", postgres("template0")
    assert montfleet("backup", archive, MONTFLEET_DATABASE_URL=url_of(filled)).returncode == 0
    assert montfleet("restore", archive, MONTFLEET_DATABASE_URL=empty).returncode == 0

    restored = open_service(filled, empty, tmp_path)
    assert reports(restored) == reports(filled)
    assert restored.post("/submissions", ref="main")["id"] == 3
    assert archive.stat().st_mode & 0o077 == 0
    assert "not empty" in montfleet("restore", archive, MONTFLEET_DATABASE_URL=empty).stderr


def test_a_backup_that_fails_leaves_the_older_one(settings, tmp_path):
    (archive := tmp_path / "backup").write_text("older")
    nowhere = make_conninfo(settings.database_url.get_secret_value(), dbname="nowhere")
    ran = montfleet("backup", archive, MONTFLEET_DATABASE_URL=nowhere)
    assert (ran.returncode, archive.read_text()) == (2, "older")
    assert '"nowhere" does not exist' in ran.stderr


def test_a_schema_from_a_newer_version_is_refused_and_not_ready(bare_service):
    assert bare_service.anonymous.get("http://testserver/readyz").status_code == 200
    bare_service.sql("update alembic_version set version_num = '9999'")
    assert bare_service.anonymous.get("http://testserver/readyz").status_code == 503
    assert bare_service.anonymous.get("http://testserver/healthz").status_code == 200
    with pytest.raises(UserError, match="newer montfleet"):
        migrate(bare_service.app.state.engine)


def test_retention_drops_old_samples_and_keeps_every_report(filled, repo):
    repo.git("switch", "--quiet", "--create", "change")
    put_kernel(repo, cost=90)
    repo.commit()
    filled.judge("change")
    with_samples = "select distinct submission_id from results join jobs on jobs.id = job_id where samples is not null"
    filled.worker.make_rounds(600)
    assert sorted(filled.sql(with_samples)) == [(2,), (3,)]
    before = reports(filled), filled.get("/submissions/3")

    filled.sql("update jobs set finished_at = finished_at - interval '91 days'")
    filled.worker.make_rounds(600)

    assert filled.sql(with_samples) == [(2,)]
    assert (reports(filled), filled.get("/submissions/3")) == before


def test_metrics_count_what_an_operator_watches(filled):
    filled.post("/submissions", ref="main")
    families = text_string_to_metric_families(filled.admin.get("http://testserver/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["montfleet_jobs", "queued"] == values["montfleet_alerts", "open"] == 1
    assert (values["montfleet_devices", "online"], values["montfleet_devices", "offline"]) == (1, 0)
    assert any(key[0] == "montfleet_request_seconds_count" and key[2].endswith("/submissions") for key in values)


def test_the_request_log_holds_no_secret(bare_service, caplog):
    link = bare_service.post("/sign-in-links")["url"]
    with caplog.at_level(logging.INFO, "montfleet_server"):
        bare_service.anonymous.get(link, follow_redirects=False)
    [record] = caplog.records
    assert record.route.startswith("/sign-in/")
    assert link.rpartition("/")[2] not in str(vars(record))
