"""Does what an assignment asks, with the same engine as `montfleet compare`."""

from collections.abc import Iterator
from functools import partial

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, Progress
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.service.client import Server
from montfleet_agent.service.listings import Listings
from montfleet_core.protocol.jobs import Assignment, Findings
from montfleet_core.suite.kernels import Suite


def _suites_of(server: Server, assignment: Assignment) -> tuple[Suite | None, Suite]:
    """The base, if it has one, and the head."""
    head = Suite.read(server.bundle(assignment, assignment.head), assignment.suite_folder)
    if assignment.base is None:
        return None, head
    return Suite.read(server.bundle(assignment, assignment.base), assignment.suite_folder), head


def findings_for(
    server: Server,
    assignment: Assignment,
    device: Device,
    builder: Builder,
    progress: Progress,
    libraries: Suite | None,
    listings: Listings | None = None,
) -> Iterator[Findings]:
    base, head = _suites_of(server, assignment)
    workbench = Workbench(device, builder, progress, libraries, partial(server.known_faults, assignment.job))
    comparison = Comparison(
        workbench, base, head, assignment.selection, assignment.threshold, assignment.ranks, assignment.answered
    )
    for findings in comparison.run():
        yield findings
        if listings:
            listings.note(assignment.job, device, base, head, findings)
