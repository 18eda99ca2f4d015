"""Times results on their way in: through the agents' API, and then into the history."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.scale.clocks import cpu_seconds
from benchmarks.scale.filling import kernel_names
from benchmarks.scale.service import Service
from montfleet_core.judging.checks import Check, Status, Traits
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Launch, Pairing, RankingEntry, RankingRun
from montfleet_core.protocol.jobs import Findings, Update
from montfleet_core.suite.cases import Case
from montfleet_core.suite.manifest import Reduction
from montfleet_server.db.tasks import BackgroundTask
from montfleet_server.fleet import agents
from montfleet_server.worker import Worker

LAUNCHES = 40
KERNELS = kernel_names(25)
# The kernels that each commit changes.
USUAL_COMMITS = [KERNELS[number::5] if number % 5 == 4 else [] for number in range(10)]
HEAVIEST_COMMIT = [KERNELS]

_TRAITS = Traits(reduction=Reduction.BRANCH_FREE, lanes=1, input_bound=1, output_bound=1)
_NEXT_COMMIT = """
WITH tip AS (SELECT * FROM commits ORDER BY position DESC LIMIT 1),
head AS (
    INSERT INTO commits (project_id, sha, subject, author, committed_at, bundle_digest, position)
    SELECT project_id, left(md5(sha) || sha, 40), 'One more', author, committed_at, bundle_digest, position + 1 FROM tip
    RETURNING *
),
asked AS (
    INSERT INTO submissions (project_id, ref, head_id, base_id, on_main, trigger, filters, threshold, is_trusted, state)
    SELECT head.project_id, 'main', head.id, tip.id, true, 'push', '{}', 0.005, true, 'queued' FROM head, tip
    RETURNING *
)
INSERT INTO jobs (submission_id, device_id, purpose, priority, head_id, base_id, selection, ranks, state, attempt,
                  faults, activity)
SELECT asked.id, d.id, 'judge', 20, head_id, base_id, '{}', 'changed-fields', 'queued', 0, 0, '' FROM asked, devices d
"""
# Follow-ups on the open alerts, which no device here answers, are taken to have found no change.
_TIDY = """
UPDATE jobs SET state = 'cancelled', finished_at = now() WHERE finished_at IS NULL AND state <> 'held';
UPDATE submissions SET state = 'done', finished_at = now() WHERE finished_at IS NULL AND on_main;
UPDATE findings SET checked_build = latest_build FROM series e WHERE e.id = series_id AND NOT is_fixed;
DELETE FROM procrastinate_jobs
"""


@dataclass(frozen=True)
class Costs:
    """CPU seconds for 1,000 results."""

    accepted: float  # To lease each job, and to read, judge and store its results.
    filed: float  # By the worker, in the history.


def ingest(service: Service, commits: Sequence[Sequence[str]]) -> Costs:
    """Adds these commits to the history, one request at a time."""
    service.database.execute(_TIDY)
    fleet, builds, uploads = _enrol(service), _latest_builds(service), []
    for changed in commits:
        service.database.execute(_NEXT_COMMIT)
        uploads.append(Update(attempt=1, findings=_findings(builds, changed)).model_dump_json(exclude_defaults=True))
    first = service.value("SELECT max(id) FROM results")

    worker, jobs = Worker(service.app.state.settings, service.app.state.sessions), list[int]()

    def accept() -> None:
        jobs.extend(_do_job(service, token, upload) for upload in uploads for token in fleet)

    def file() -> None:
        for job in jobs:
            worker.do(BackgroundTask.ANALYSE_JOB, job)

    seconds = cpu_seconds(service, accept), cpu_seconds(service, file)
    service.database.execute(_TIDY)
    thousands = service.value(f"SELECT count(*) FROM results WHERE id > {first}") / 1000
    return Costs(*(each / thousands for each in seconds))


def _enrol(service: Service) -> list[str]:
    with service.app.state.sessions.begin() as session:
        names = [name for (name,) in service.database.execute("SELECT name FROM agents ORDER BY id")]
        return [agents.enrol(session, agents.invite(session, name)).token for name in names]


def _do_job(service: Service, token: str, upload: str) -> int:
    def post(path: str, body: str = "") -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return service.http.post(f"/api/v1/agent{path}", content=body, headers=headers).raise_for_status()

    job: int = post("/claim").json()["job"]
    post(f"/jobs/{job}/updates", upload)
    post(f"/jobs/{job}/release", '{"attempt": 1, "ending": "done"}')
    return job


def _latest_builds(service: Service) -> dict[Case, str]:
    rows = service.database.execute(f"SELECT {', '.join(Case.model_fields)}, latest_build FROM series")
    return {Case(**dict(zip(Case.model_fields, case, strict=True))): build for *case, build in rows}


def _findings(builds: dict[Case, str], changed: Sequence[str]) -> Findings:
    """Gives the changed kernels new builds, of the same speed."""
    chance, evidence, rankings = random.Random(1), [], defaultdict(list)
    for case, old in builds.items():
        times = [(20 + KERNELS.index(case.kernel)) * chance.gauss(1, 0.001) for _ in range(LAUNCHES)]
        pairing = None
        if case.kernel in changed:
            builds[case] = hashlib.sha256(old.encode()).hexdigest()
            ratios = ({"short": chance.gauss(0, 0.001), "long": chance.gauss(0, 0.001)} for _ in times)
            launches = [Launch(base_ns=ns, head_ns=ns, **ratio) for ns, ratio in zip(times, ratios, strict=True)]
            pairing = Pairing(launches=launches, risk=1e-4)
        head, base = (Check(status=Status.OK, build=build, traits=_TRAITS) for build in (builds[case], old))
        evidence.append(Evidence(case=case, head=head, base=base, pairing=pairing))
        rankings[case.field, case.task].append(
            RankingEntry(case=case, build=builds[case], traits=_TRAITS, launch_ns=times)
        )
    return Findings(
        evidence=evidence, rankings=[RankingRun(entries=entries) for entries in rankings.values() if changed]
    )
