"""Proves the Montgomery products and squares of other projects, as they ship. It exits with 1 if one is wrong."""

import argparse
import sys
from collections.abc import Mapping
from contextlib import ExitStack

from benchmarks.outside_proofs.builds import PROJECTS, OutsideBuild, builds_of
from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device
from montfleet_agent.devices.registry import open_device
from montfleet_agent.gate.check import run_gate
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.harness.protocol import Crash
from montfleet_core.targets import Target

DEVICES = "host", "qemu-aarch64", "qemu-armv7", "node"
PROVED, WRONG = "proved", "wrong"


def finding_of(outside: OutsideBuild, builder: Builder, devices: Mapping[Target, Device]) -> str:
    """The gate comes first, to show that the glue is right."""
    try:
        run_gate(devices[outside.target], outside.build)
    except (Wrong, Crash) as fault:
        return f"{WRONG}: {fault}"
    analyser = Analyser(builder, builder.cache, outside.target)
    if misconduct := analyser.trace(outside.build).misconduct:
        return f"{WRONG}: {misconduct}"
    return analyser.prove(outside.build).gap or PROVED


def print_shares(findings: Mapping[str, list[str]]) -> None:
    print("\n| Project | Builds | Proved | Share |\n|---|--:|--:|--:|")
    for project, some in findings.items():
        print(f"| {project} | {len(some)} | {some.count(PROVED)} | {some.count(PROVED) / len(some):.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.outside_proofs", description=__doc__)
    parser.add_argument("--project", action="append", choices=PROJECTS, help="only this one; repeatable")
    projects, builder = parser.parse_args().project or PROJECTS, Builder.for_this_machine()
    findings: dict[str, list[str]] = {project: [] for project in projects}
    with ExitStack() as stack:
        opened = (stack.enter_context(open_device(name, builder)) for name in DEVICES)
        devices = {device.info.target: device for device in opened}
        for project, some in findings.items():
            for outside in builds_of(project, builder):
                some.append(finding_of(outside, builder, devices))
                print(f"{outside.name}: {some[-1]}", flush=True)
    everything = [finding for some in findings.values() for finding in some]
    print_shares({**findings, "All": everything})
    sys.exit(any(finding.startswith(WRONG) for finding in everything))


if __name__ == "__main__":
    main()
