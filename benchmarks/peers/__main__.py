"""Usage: python -m benchmarks.peers [--device NAME]... [--field NAME]... [--json] [--write]"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers import table
from benchmarks.peers.comparison import compare_with_libraries
from benchmarks.peers.contests import FIELDS, tasks_on
from benchmarks.peers.results import Results, kept_results
from benchmarks.studies.lab import REPOSITORY, load_suite
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.cpu import cpu_model
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.catalogue import LIBRARIES
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_cli.terminal import print_json, progress

DEVICES = "host", "chromium", "chromium-wide"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times our fastest kernels against the fastest libraries.")
    parser.add_argument("--device", action="append", help=f"by default, {', '.join(DEVICES)}")
    parser.add_argument("--field", action="append", choices=FIELDS, help="by default, all")
    parser.add_argument("--json", action="store_true", help="print JSON, and not a table")
    parser.add_argument("--write", action="store_true", help="keep the results as this CPU's column in the docs")
    arguments, installed = parser.parse_args(), InstalledLibraries()
    if absent := [library.name for library in LIBRARIES if not (installed.has(library) or library.obstacle)]:
        parser.error(f"the fastest library may be among those that are not installed: {', '.join(absent)}")

    run = _measure(installed, arguments.device or DEVICES, arguments.field or FIELDS)
    if arguments.json:
        print_json(run)
    else:
        print(table.in_full(run))
    if arguments.write:
        run.keep()
        _replace_tables(REPOSITORY / "docs/performance.md", table.every_contest(kept_results()))
        _replace_tables(REPOSITORY / "README.md", table.headline(kept_results()))


def _measure(installed: InstalledLibraries, devices: Sequence[str], fields: Sequence[str]) -> Results:
    builder, suite, libraries = Builder.for_this_machine(), load_suite(), installed.suite()
    rows, tools = [], set()
    for name in devices:
        with progress() as report, open_device(name, builder) as device:
            workbench = Workbench(device, builder, report, libraries)
            for field in fields:
                rows += compare_with_libraries(workbench, builder, suite, field, tasks_on(field, device.info.target))
        tools |= {value for key, value in device.info.environment.items() if key in ("compiler", "browser")}
    setting = f"{', '.join(sorted(tools))}."
    if left_out := [library.name for library in LIBRARIES if not installed.has(library)]:
        setting += f" It cannot build {', '.join(left_out)}."
    return Results(cpu=cpu_model(), setting=setting, results=rows)


def _replace_tables(page: Path, text: str) -> None:
    between_marks = re.compile("(?<=<!-- peers -->\n).*?(?=<!-- end of peers -->)", re.DOTALL)
    page.write_text(between_marks.sub(lambda _: f"{text}\n", page.read_text()))


if __name__ == "__main__":
    main()
