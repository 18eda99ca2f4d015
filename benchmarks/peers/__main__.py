"""Usage: python -m benchmarks.peers [--device NAME]... [--write]"""

import argparse

from benchmarks.peers import table
from benchmarks.peers.comparison import compare_with_libraries
from benchmarks.studies.lab import REPOSITORY, load_suite
from benchmarks.studies.page import with_results
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.catalogue import LIBRARIES
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_cli.terminal import progress
from montfleet_core.suite.fields import HEADLINE_FIELDS

PAGE = REPOSITORY / "docs/performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times our fastest kernels against the fastest libraries.")
    parser.add_argument("--device", action="append", help="by default, host and chromium")
    parser.add_argument("--write", action="store_true", help=f"put the tables into docs/{PAGE.name}")
    arguments, installed = parser.parse_args(), InstalledLibraries()
    if absent := [library.name for library in LIBRARIES if not installed.has(library)]:
        parser.error(f"the fastest library may be among those that are not installed: {', '.join(absent)}")

    builder, suite = Builder.for_this_machine(), load_suite()
    for name in arguments.device or ("host", "chromium"):
        with progress() as report, open_device(name, builder) as device:
            if device.info.target not in table.TARGETS:
                parser.error(f"{name} is {device.info.target}, and the targets are for {' and '.join(table.TARGETS)}")
            workbench = Workbench(device, builder, report, installed.suite())
            scores = [
                score for field in HEADLINE_FIELDS for score in compare_with_libraries(workbench, builder, suite, field)
            ]
        print(text := table.render(device.info, scores), end="\n\n")
        if arguments.write:
            PAGE.write_text(with_results(PAGE.read_text(), "peers", device.info.name, text))


if __name__ == "__main__":
    main()
