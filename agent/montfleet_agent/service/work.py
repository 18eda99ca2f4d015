"""Does what an assignment asks, with the same engine as `montfleet compare`."""

from collections.abc import Iterator
from functools import partial

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, Progress
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.service.client import Server
from montfleet_agent.service.listings import Listings
from montfleet_agent.service.suites import RecentSuites
from montfleet_core.protocol.jobs import Assignment, Findings
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.moves import follow_moves


def findings_for(
    server: Server,
    suites: RecentSuites,
    assignment: Assignment,
    device: Device,
    builder: Builder,
    progress: Progress,
    libraries: Suite | None,
    listings: Listings | None = None,
) -> Iterator[Findings]:
    head = suites.read(assignment, assignment.head)
    base = suites.read(assignment, assignment.base) if assignment.base else None
    if base:
        head = follow_moves(base, head, assignment.selection.aliases)
    workbench = Workbench(device, builder, progress, libraries, partial(server.known_faults, assignment.job))
    comparison = Comparison(
        workbench, base, head, assignment.selection, assignment.thresholds, assignment.ranks, assignment.answered
    )
    for findings in comparison.run():
        yield findings
        if listings:
            listings.note(assignment.job, device, base, head, findings)
