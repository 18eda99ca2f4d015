"""`doctor`: what this machine can offer, how noisy it is, and how to improve it."""

from collections.abc import Sequence
from typing import Annotated

import typer

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.devices.host.advice import advice_for_this_machine
from montfleet_agent.devices.names import DEVICE_NAMES
from montfleet_agent.devices.registry import canonical_name, discover
from montfleet_agent.engine.noise import Noise, measure_noise
from montfleet_cli.terminal import ExitStatus, print_table, progress, results
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict

_ON_REQUEST = (
    ("host-gcc, host-clang", "on request", "The host, with its own compiler: try --device host-gcc"),
    ("chromium-wide, firefox-wide", "on request", "With wide arithmetic switched on: try --device chromium-wide"),
    ("android", "on request", "Attach a phone, and try --device android"),
    ("any browser", "on request", "It joins by link: montfleet agent --link NAME"),
)
_MEANINGS = {
    Verdict.SAME: f"It can tell changes of {DEFAULT_THRESHOLD:.1%}",
    Verdict.INCONCLUSIVE: f"Changes near {DEFAULT_THRESHOLD:.1%} will often be inconclusive",
}
_FALSE_CHANGE = "It saw a change where there is none: distrust small ones"


def doctor(
    devices: Annotated[
        list[str] | None, typer.Option("--device", help="Examine this device, and time it. Repeatable.")
    ] = None,
) -> None:
    builder = Builder.for_this_machine()
    asked = list(dict.fromkeys(canonical_name(name) for name in devices or ()))
    is_sandboxed = builder.toolchain.sandbox.isolates
    advice = list(advice_for_this_machine(is_sandboxed=is_sandboxed))  # Before its own work adds to the load.

    names = asked or DEVICE_NAMES
    with progress() as report:
        report("looking for devices")
        found = discover(builder, names)
    rows = [_device_row(name, each) for name, each in zip(names, found, strict=True)]
    if not asked:
        rows += _ON_REQUEST
    print_table("Devices", ["Device", "Offered", "Details"], rows)

    ready = [each for each in found if isinstance(each, Device)]
    examined = ready if asked else [each for each in ready if each.info.name == "host"]
    if timed := [each for each in examined if each.info.is_timed]:
        _print_noise(timed, builder)
    if advice:
        print_table("To improve it", ["Finding", "Remedy"], [(each.finding, each.remedy) for each in advice])
    else:
        results.print("No setting of this machine was found wanting.")
    if not ready or len(ready) < len(asked):
        raise typer.Exit(ExitStatus.COULD_NOT_JUDGE)


def _device_row(name: str, found: Device | DeviceUnavailable) -> tuple[str, str, str]:
    if isinstance(found, DeviceUnavailable):
        return name, "no", str(found)
    info = found.info
    what = next(info.environment[key] for key in ("browser", "node", "emulator", "cpu") if key in info.environment)
    details = [what, " ".join([f"{info.target}", *info.features])]
    if found.timer_resolution_ns:
        details.append(f"timer {found.timer_resolution_ns / 1000:.3g} µs")
    offered = ["yes"]
    if not info.is_timed:
        offered.append("untimed")
    if not info.sandboxed:
        offered.append("unsandboxed")
    return info.name, ", ".join(offered), "; ".join(details)


def _print_noise(devices: Sequence[Device], builder: Builder) -> None:
    rows = []
    for device in devices:
        with progress() as report:
            report(f"timing {device.info.name}")
            noise = measure_noise(device, builder)
        rows.append(_noise_row(device.info.name, noise))
    headers = ["Device", ">Plain times scatter", ">Paired interval", "Verdict", "Meaning"]
    print_table("Noise: a kernel against itself", headers, rows)


def _noise_row(device: str, noise: Noise) -> list[str]:
    judgement = noise.judgement
    low, high = judgement.change_low, judgement.change_high
    interval = "unbounded" if low is None or high is None else f"{low:+.2%} to {high:+.2%}"
    meaning = _MEANINGS.get(judgement.verdict, _FALSE_CHANGE)
    return [device, f"{noise.scatter:.1%}", interval, judgement.verdict, meaning]
