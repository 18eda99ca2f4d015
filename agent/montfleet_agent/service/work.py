"""Does what an assignment asks, with the same engine as `montfleet compare`."""

from collections.abc import Iterator

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, Progress
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.service.client import Server
from montfleet_core.protocol.jobs import Assignment, Findings
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, Suite


def findings_for(
    server: Server,
    assignment: Assignment,
    device: Device,
    builder: Builder,
    progress: Progress,
    libraries: Suite | None,
) -> Iterator[Findings]:
    head = Suite.from_bundle(server.bundle(assignment, assignment.head), DEFAULT_SUITE_FOLDER)
    base = Suite.as_base(server.bundle(assignment, assignment.base)) if assignment.base else None
    workbench = Workbench(device, builder, progress, libraries)
    answered = set(assignment.answered)
    return Comparison(
        workbench, base, head, assignment.selection, assignment.threshold, assignment.ranks, answered
    ).run()
