"""Times every page, every read of the API and every Grafana query."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.scale.clocks import Clock
from benchmarks.scale.service import Service
from dashboards.macros import run_on
from dashboards.queries import board_queries, read_boards, rule_queries
from montfleet_server.web.app import API_PREFIX

PAGES = [
    "/",
    "/alerts",
    "/alerts/{alert}",
    "/submissions",
    "/submissions/{submission}",
    "/submissions/{submission}?verdict=all",
    "/submit",
    "/rankings?device={device}",
    "/history",
    "/history/{series}",
    "/kernels/{kernel}",
    "/kernels/{kernel}?submission={submission}",
    "/fleet",
]
API_READS = [
    "/alerts",
    "/alerts?state=open",
    "/alerts/{alert}",
    "/devices",
    "/rankings",
    "/rankings?device={device}",
    "/series",
    "/series/{series}",
    "/submissions",
    "/submissions/{submission}",
    "/submissions/{submission}?results=false",
]

Visit = tuple[str, Callable[[], object]]
Timings = dict[str, list[list[float]]]  # By visit, service and round.


def time_visits(services: list[Service], rounds: int, clock: Clock, matching: str = "") -> Timings:
    """The services take turns, so that other load falls on them alike."""
    seconds: Timings = defaultdict(lambda: [[] for _ in services])
    for number in range(rounds):
        for turn in zip(*(list(_visits(each, random.Random(number))) for each in services), strict=True):
            for index, (name, visit) in enumerate(turn):
                if re.search(matching, name):
                    seconds[name][index].append(clock(services[index], visit))
    return seconds


def _subjects(service: Service, chance: random.Random) -> dict[str, Any]:
    """The submission and the alert are of the largest kind: every case was timed."""
    series = 1 + int(chance.random() * service.value("SELECT count(*) FROM series"))
    submission = service.size.commits - 50 * int(chance.random() * (service.size.commits // 50))
    [(device_id, device, kernel)] = service.database.execute(
        "SELECT device_id, device, kernel FROM dash.series WHERE id = %s", [series]
    )
    alert = service.value(f"SELECT id FROM alerts WHERE commit_id = {submission}")
    of_series = {"series": series, "device_id": device_id, "device": device, "kernel": kernel}
    return of_series | {"submission": submission, "alert": alert}


def _visits(service: Service, chance: random.Random) -> Iterator[Visit]:
    """Pages, the API and Grafana each draw subjects afresh, or one would fill the cache for the next."""
    subjects = _subjects(service, chance)
    for page in PAGES:
        yield f"Page {page}", partial(_get, service, page.format(**subjects))
    subjects = _subjects(service, chance)
    for path in API_READS:
        yield f"API {path}", partial(_get, service, API_PREFIX + path.format(**subjects))

    subjects = _subjects(service, chance)
    device, series, submission = subjects["device_id"], subjects["series"], subjects["submission"]
    end = service.value("SELECT max(committed_at) FROM commits")
    run = partial(run_on, service.as_grafana, end=end)
    chosen = {
        "History": {"device": [device], "case": [series]},
        "Ranking": {"device": [device]},
        "Submission": {"submission": [submission]},
    }
    queries = [
        query for title, board in read_boards().items() for query in board_queries(board, run, chosen.get(title))
    ]
    for query in *queries, *rule_queries():
        yield f"Grafana {query.name}", partial(run, query)


def _get(service: Service, path: str) -> None:
    service.http.get(path).raise_for_status()
