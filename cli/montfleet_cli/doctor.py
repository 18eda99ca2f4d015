"""`doctor`: what this machine can offer, how noisy it is, and how to improve it."""

from collections.abc import Sequence
from typing import Annotated

import typer

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.devices.names import DEVICE_NAMES
from montfleet_agent.devices.registry import canonical_name, discover
from montfleet_agent.engine.checkup import Advice, advice_for_this_machine, measure_noise
from montfleet_agent.engine.workbench import Workbench
from montfleet_cli.terminal import ExitStatus, print_table, progress, results
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.locating import BUNDLED_SUITE
from montfleet_core.suite.selection import Selection

_YARDSTICK = Selection(kernels=["cios"], variants=["w32"], fields=["bn254-fr"])  # Every target can run it.
_ON_REQUEST = (
    ("host-gcc, host-clang", "on request", "The host, with its own compiler: try --device host-gcc"),
    ("android", "on request", "Attach a phone, and try --device android"),
    ("any browser", "on request", "It joins by link: montfleet agent --link NAME"),
)
_NO_SANDBOX = Advice(
    "Kernels are built and run unsandboxed, so only trusted commits come here",
    "Install bubblewrap, and allow user namespaces",
)


def doctor(
    devices: Annotated[
        list[str] | None, typer.Option("--device", help="Examine this device, and time it. Repeatable.")
    ] = None,
) -> None:
    """Say what this machine can offer, how noisy it is, and how to improve it."""
    builder, asked = Builder.for_this_machine(), list(dict.fromkeys(map(canonical_name, devices or ())))
    advice = list(advice_for_this_machine())  # Before its own work adds to the load.
    if not builder.toolchain.sandbox.isolates:
        advice.insert(0, _NO_SANDBOX)

    names = asked or DEVICE_NAMES
    with progress() as report:
        report("looking for devices")
        found = discover(builder, names)
    rows = [_device_row(name, each) for name, each in zip(names, found, strict=True)]
    print_table("Devices", ["Device", "Offered", "Details"], [*rows, *(() if asked else _ON_REQUEST)])

    ready = [each for each in found if isinstance(each, Device)]
    if timed := [each for each in ready if each.info.is_timed and (asked or each.info.name == "host")]:
        _print_noise(timed, builder)
    if advice:
        print_table("To improve it", ["Finding", "Remedy"], [(each.finding, each.remedy) for each in advice])
    else:
        results.print("No setting of this machine was found wanting.")
    if not ready or (asked and len(ready) < len(asked)):
        raise typer.Exit(ExitStatus.COULD_NOT_JUDGE)


def _device_row(name: str, found: Device | DeviceUnavailable) -> tuple[str, str, str]:
    if isinstance(found, DeviceUnavailable):
        return name, "no", str(found)
    info = found.info
    what = next(info.environment[key] for key in ("browser", "node", "emulator", "cpu") if key in info.environment)
    details = [what, " ".join([f"{info.target}", *info.features])]
    if found.timer_resolution_ns:
        details.append(f"timer {found.timer_resolution_ns / 1000:.3g} µs")
    limits = ([] if info.is_timed else ["untimed"]) + ([] if info.sandboxed else ["unsandboxed"])
    return info.name, ", ".join(["yes", *limits]), "; ".join(details)


def _print_noise(devices: Sequence[Device], builder: Builder) -> None:
    recipe = next(filter(_YARDSTICK.allows, Suite.from_folder(BUNDLED_SUITE).recipes.values()))
    rows = []
    for device in devices:
        with progress() as report, device:
            report(f"timing {device.info.name}")
            noise = measure_noise(Workbench(device, builder), recipe)
        judgement, band = noise.judgement, f"{DEFAULT_THRESHOLD:.1%}"
        low, high = judgement.change_low, judgement.change_high
        interval = "unbounded" if low is None or high is None else f"{low:+.2%} to {high:+.2%}"
        meaning = {
            Verdict.SAME: f"It can tell changes of {band}",
            Verdict.INCONCLUSIVE: f"Changes near {band} will often be inconclusive",
        }.get(judgement.verdict, "It saw a change where there is none: distrust small ones")
        rows.append((device.info.name, f"{noise.scatter:.1%}", interval, judgement.verdict, meaning))
    headers = ["Device", ">Plain times scatter", ">Paired interval", "Verdict", "Meaning"]
    print_table("Noise: a kernel against itself", headers, rows)
