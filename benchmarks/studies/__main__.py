"""`python -m benchmarks.studies NAME [--device DEVICE]` reruns a study, and puts its table and plot in the docs."""

import sys
from contextlib import ExitStack
from enum import StrEnum
from typing import Annotated

import typer

from benchmarks.studies import deferred, jumps, native_wasm, no_carry, published_tables
from benchmarks.studies.lab import REPOSITORY, KernelAtFault
from benchmarks.studies.page import Report, with_results
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_cli.terminal import ExitStatus, progress
from montfleet_core.errors import UserError
from montfleet_core.protocol.devices import DeviceInfo
from montfleet_core.targets import Target

PAGE = REPOSITORY / "docs" / "studies.md"
_SHOWN_ENVIRONMENT = "cpu", "compiler", "node", "browser"


class Study(StrEnum):
    WASM = "wasm"
    ARM = "arm"
    NO_CARRY = "no-carry"
    JUMPS = "jumps"
    NATIVE_WASM = "native-wasm"
    DEFERRED = "deferred"


_ON_ONE_DEVICE = {
    Study.WASM: published_tables.wasm,
    Study.ARM: published_tables.arm,
    Study.NO_CARRY: no_carry.run,
    Study.JUMPS: jumps.run,
    Study.DEFERRED: deferred.run,
}


def run(study: Study, device: str) -> tuple[Report, DeviceInfo]:
    builder = Builder.for_this_machine()
    with progress() as say, ExitStack() as opened:
        workbench = Workbench(opened.enter_context(open_device(device, builder)), builder, say)
        info = workbench.device.info
        if study is not Study.NATIVE_WASM:
            return _ON_ONE_DEVICE[study](workbench), info
        if info.target is not Target.WASM32:
            raise UserError(f"{study} sets a WASM device against the host, and {info.name} is not one: try node")
        host = Workbench(opened.enter_context(open_device("host", builder)), builder, say)
        return native_wasm.run(workbench, host), info


def publish(study: Study, info: DeviceInfo, report: Report) -> None:
    plot = f"plots/{study}-on-{info.name.replace(':', '-')}.png"
    (PAGE.parent / plot).parent.mkdir(exist_ok=True)
    report.figure.savefig(PAGE.parent / plot, dpi=110)
    environment = "; ".join(f"{key}: {value}" for key, value in info.environment.items() if key in _SHOWN_ENVIRONMENT)
    source = f"`python -m benchmarks.studies {study} --device {info.name}` ({environment})"
    text = "\n\n".join([source, *report.paragraphs, f"![{report.figure.get_suptitle()}]({plot})"])
    PAGE.write_text(with_results(PAGE.read_text(encoding="utf-8"), study, info.name, text), encoding="utf-8")


def main(
    study: Annotated[Study, typer.Argument(case_sensitive=False)],
    device: Annotated[str | None, typer.Option(help="By default node for the WASM studies, and else host.")] = None,
) -> None:
    """Rerun a study, print its tables, and update docs/studies.md and docs/plots/."""
    try:
        report, info = run(study, device or ("node" if study in (Study.WASM, Study.NATIVE_WASM) else "host"))
    except (KernelAtFault, UserError, DeviceUnavailable) as error:
        print(error, file=sys.stderr)
        at_fault = isinstance(error, KernelAtFault)
        raise typer.Exit(ExitStatus.KERNEL_AT_FAULT if at_fault else ExitStatus.COULD_NOT_JUDGE) from None
    print("\n\n".join([*report.paragraphs, *report.details]))
    if info.is_timed:
        publish(study, info, report)
    else:
        print(
            f"\nEvery kernel that runs on {info.name} passed the gate. It reports no times, so the docs are unchanged."
        )


if __name__ == "__main__":
    typer.run(main)
