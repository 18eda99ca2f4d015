"""Nothing that a user wrote is read in the server's process or under a lock, and no one job stops the rest."""

import base64
import tomllib

import pytest

from benchmarks.hostile.inputs import NESTED_LISTS, SUITES, bad_kernel
from montfleet_core.limits import OverLimit, limited
from montfleet_core.protocol.jobs import Findings
from montfleet_core.suite import borrowing, formula
from montfleet_core.suite.bundle import Bundle
from montfleet_server import worker
from montfleet_server.projects import suites
from montfleet_server.runs import ingest
from montfleet_server.runs.sweep import sweep
from montfleet_server.web.pages import code
from tests.support.fake_device import put_kernel, source

LOCKED_TABLES = """select relname from pg_locks join pg_class on oid = relation
                   where mode <> 'AccessShareLock' and relkind = 'r'
                   and database = (select oid from pg_database where datname = current_database())"""


def upload(service, files):
    worktree = {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}
    return service.admin.post("/submissions", json={"ref": "main", "worktree": worktree})


def states(service):
    return [state for [state] in service.sql("select state from jobs where id > 1 order by id")]


@pytest.fixture
def reads(service, monkeypatch):
    """For each time that the server reads a suite's text, the tables in which some row was locked."""
    seen = []

    def spy(subject, work):
        seen.append(service.sql(LOCKED_TABLES))
        return limited(subject, work)

    for module in suites, borrowing:
        monkeypatch.setattr(module, "limited", spy)
    return seen


def test_suites_are_read_under_no_lock_from_a_push_to_an_alert(service, repo, reads):
    repo.write("kernels/suite.toml", "paths = []")
    for cost in 100, 110, 110:
        put_kernel(repo, cost=cost)
        repo.write("kernels/notes", repo.commit())
    repo.commit()
    service.pass_a_minute()
    assert len(service.items("/alerts")) == 1
    assert upload(service, bad_kernel()).status_code == 201
    service.sql("delete from outlines")
    service.post("/projects/demo/backfill", commits=20)
    assert len(reads) > 10
    assert not any(reads)


@pytest.mark.parametrize("ending", ["release", "restart", "sweep", "retire"])
def test_a_suite_from_before_outlines_is_read_under_no_lock_when_its_job_ends(service, reads, ending):
    service.post("/submissions", ref="main")
    assignment = (agent := service.agents[0]).claim()
    service.sql("delete from outlines; update jobs set faults = 9, lease_expires_at = now() where id = 2")
    service.sql("update agents set last_seen_at = now() - interval '1 hour'")
    {
        "release": lambda: agent.release(assignment, "fault", "trouble"),
        "restart": agent.claim,
        "sweep": lambda: sweep(service.sessions),
        "retire": lambda: service.call("PATCH", "/devices/1", duty="retired"),
    }[ending]()
    assert reads == [[]]
    assert service.sql("select distinct verdict from results where job_id = 2") == [("unanswered",)]


def test_a_hostile_manifest_on_main_is_read_once_and_never_in_the_server(service, repo, reads, monkeypatch):
    repo.write("kernels/other/kernel.toml", NESTED_LISTS)
    repo.commit()
    service.pass_a_minute()
    report = service.get("/submissions/2")
    assert {row["kernel"]: row["verdict"] for row in report["results"]} == {"k": "identical", "other": "failed"}

    suites._suite.cache_clear()  # As after a restart.
    service.sql("update projects set listed_bundle = null")
    monkeypatch.delattr(tomllib, "loads")
    monkeypatch.delattr(formula, "parse")
    service.pass_a_minute()
    service.post("/submissions", ref="main")
    assert len(reads) == 1


def test_a_read_that_the_machine_cut_short_is_not_remembered(service, repo, monkeypatch):
    def stopped(subject, _):
        raise OverLimit(f"{subject}: too slow")

    put_kernel(repo, cost=90)
    repo.commit()
    with monkeypatch.context() as patch:
        patch.setattr(suites, "limited", stopped)
        service.pass_a_minute()
    assert service.sql("select fetch_error from projects") == [("kernels: too slow",)]
    service.pass_a_minute()
    assert service.get("/submissions/2")["outcome"] == "passed"


def test_a_name_that_cannot_be_stored_is_refused_and_the_longest_that_can_is_judged(service):
    refusal = upload(service, SUITES["A name of 300 characters"]())
    assert refusal.status_code == 422
    assert "at most 255 bytes" in refusal.json()["detail"]

    manifest = f'limb_bits = 64\nfields = "{"f" * 64}"\n[variants.{"v" * 64}]\nreduction = ["lazy", "branch-free"]'
    name = "😀" * 63 + "abc"
    files = {f"{name}/kernel.toml": manifest, f"{name}/kernel.c": source(), "fields.toml": f"{'f' * 64} = {2**61 - 1}"}
    number = upload(service, files).json()["id"]
    service.settle()
    rows = service.get(f"/submissions/{number}")["results"]
    assert {row["variant"] for row in rows if (row["kernel"], row["field"]) == (name, "f" * 64)} == {
        "v" * 64,
        "v" * 64 + "/branch-free",
    }


def test_a_name_that_is_already_stored_ends_its_job_in_the_usual_way(service):
    number = upload(service, bad_kernel()).json()["id"]
    files = bad_kernel(name="bad" * 100) | {"k/kernel.c": source()}
    packed = Bundle({name: text.encode() for name, text in files.items()}).pack().hex()
    service.sql(f"delete from outlines; update bundles set packed = decode('{packed}', 'hex')")
    service.settle()
    [failed] = [row for row in service.get(f"/submissions/{number}")["results"] if row["field"] == "*"]
    assert "at most 255 bytes" in failed["reason"]


@pytest.mark.parametrize("meets_it", ["claim", "sweep"])
def test_a_job_that_cannot_be_loaded_is_failed_and_the_next_goes_on(service, meets_it):
    first, _ = (service.post("/submissions", ref="main", kernels=[name])["id"] for name in ("k", "other"))
    service.sql("""update jobs set selection = '{"unheard-of": 1}' where id = 2""")
    if meets_it == "sweep":
        service.sql("update jobs set queued_at = now() - interval '2 days'")
        sweep(service.sessions)
    service.settle()
    assert states(service) == ["failed", "expired" if meets_it == "sweep" else "done"]
    report = service.get(f"/submissions/{first}")
    assert report["outcome"] == "incomplete"
    assert "could not handle job 2" in report["outcome_reason"]


@pytest.mark.parametrize("call", ["report", "release"])
def test_a_call_that_breaks_the_server_fails_its_job_and_frees_the_agent(service, monkeypatch, call):
    service.post("/submissions", ref="main")
    assignment = (agent := service.agents[0]).claim()
    if call == "report":  # These names are too long for an index together.
        [evidence, *_] = agent.findings(assignment).evidence
        texts = {
            part: "".join(chr(0x20000 + (7 + len(part)) * n**2 % 40_000) for n in range(255))
            for part in ("kernel", "variant", "field")
        }
        huge = evidence.model_copy(update={"case": evidence.case.model_copy(update=texts)})
        assert agent.report(assignment, Findings(evidence=[huge])).should_yield
    else:
        service.sql("update jobs set faults = 9")
        monkeypatch.setattr(ingest, "suite_of", None)
        agent.release(assignment, "fault", "trouble")
    assert states(service) == ["failed"]
    assert agent.claim() is None


def test_a_step_of_the_rounds_that_fails_keeps_no_other_from_its_turn(service, repo, monkeypatch):
    service.post("/projects", name="second", repository=str(repo.path))
    service.settle()
    put_kernel(repo, cost=90)
    repo.commit()
    monkeypatch.setattr(
        worker, "announce_alerts", lambda session, **_: session.connection().exec_driver_sql("nonsense")
    )
    service.worker.make_rounds(timestamp=600)
    assert service.sql("select count(*) from procrastinate_jobs") == [(2,)]


@pytest.mark.parametrize("path", ["/submissions", "/agent/jobs/1/updates"])
def test_a_request_of_too_many_values_is_refused_before_it_is_parsed(bare_service, path):
    response = bare_service.anonymous.post(path, content=b"[" + b"[]," * 600_000 + b"not JSON")
    assert response.status_code == 413
    assert "values" in response.json()["detail"]


def test_a_page_of_code_has_a_limit_on_its_lines():
    many = "".join(f"{number}\n" for number in range(code.MAX_LINES - 5))
    first, second, third = code.diffs((("", many), ("", many), ("a\n", "b\n")))
    assert [len(first), len(second), len(third)] == [code.MAX_LINES - 4, 7, 1]
    assert second[-1].text == third[-1].text == "[cut]"
    assert code.highlighted((("a", many), ("b", "<\n" * 6), ("c", "c")))[1:] == [["&lt;"] * 5 + ["[cut]"], ["[cut]"]]


def test_a_source_that_the_lexer_cannot_finish_is_shown_plain(monkeypatch):
    assert "t-kt" in code.highlighted((("a.c", "int x;"),))[0][0]
    monkeypatch.setattr(code, "_SECONDS", 0.001)
    assert code.highlighted((("a.c", "int x<y;\n" * 5000),)) == [["int x&lt;y;"] * 5000]
