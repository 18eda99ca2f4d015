"""Times every page, API read and Grafana query on a long history, a tenth of it and a large suite, and then ingest."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.scale.clocks import cpu_seconds, elapsed_seconds
from benchmarks.scale.filling import LARGE_SUITE, Size
from benchmarks.scale.ingesting import HEAVIEST_COMMIT, USUAL_COMMITS, ingest
from benchmarks.scale.reading import time_visits
from benchmarks.scale.service import filled_service
from benchmarks.scale.tables import print_ingest, print_reading

_COMMITS = {"Usual commits: 4% of cases timed": USUAL_COMMITS, "Every case timed and ranked": HEAVIEST_COMMIT}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--data", type=Path, help="keep the databases here (9 GB), and fill them only once")
    parser.add_argument("--devices", type=int, default=50)
    parser.add_argument("--commits", type=int, nargs=2, default=[200, 2000], help="of each history; multiples of 50")
    parser.add_argument("--rounds", type=int, default=20, help="visits to each page and query, after the first")
    parser.add_argument("--only", choices=["reading", "ingest"])
    parser.add_argument("--matching", default="", metavar="REGEX", help="visit only these")
    parser.add_argument("--each", action="store_true", help="give every page and query a row")
    parser.add_argument("--cpu", action="store_true", help="time visits by CPU, as on a busy machine")
    arguments = parser.parse_args()
    if any(commits < 50 or commits % 50 for commits in arguments.commits):
        parser.error("--commits must be multiples of 50")
    if arguments.devices < 1 or arguments.rounds < 2:
        parser.error("it takes at least one device and two rounds")
    return arguments


def main() -> None:
    arguments = _arguments()
    histories = [Size(arguments.devices, commits) for commits in arguments.commits]
    names = [*(f"{size.results:,} results" for size in histories), f"A suite of {LARGE_SUITE.cases:,} cases"]
    with ExitStack() as stack:
        folder = arguments.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        services = [stack.enter_context(filled_service(folder, size)) for size in (*histories, LARGE_SUITE)]
        if arguments.only != "ingest":
            clock = cpu_seconds if arguments.cpu else elapsed_seconds
            if timings := time_visits(services, arguments.rounds + 1, clock, arguments.matching):
                print_reading(timings, names, each=arguments.each)
        if arguments.only != "reading":
            print_ingest({name: ingest(services[1], commits) for name, commits in _COMMITS.items()}, names[1])


if __name__ == "__main__":
    main()
