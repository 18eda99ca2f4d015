"""What every device has in common."""

import platform
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Self

from montfleet_agent.build.builder import BUILDER_VERSION, Builder
from montfleet_agent.build.packages.go.tool import find_go
from montfleet_agent.build.rust import find_rustc
from montfleet_agent.devices.cpu import cpu_model
from montfleet_agent.harness.protocol import Answer, Crash, Plan
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.protocol.devices import Conditions, DeviceInfo, DeviceKind
from montfleet_core.targets import Target

TICKS_PER_SLICE = 32
MAX_REST_SECONDS = 600
REST_POLL_SECONDS = 2
WASM_TRAP = "RuntimeError"  # What every engine calls one.
OUT_OF_MEMORY = re.compile("out of memory|(could not|cannot|failed to) allocate", re.IGNORECASE)

# Told what is going on, between any two steps. It may raise, to stop the run there.
Progress = Callable[[str], None]


class DeviceUnavailable(MachineTrouble):
    """The device cannot work, or cannot be found."""


class Device(ABC):
    """Runs plans. `run` may be called from several threads, though never while something is being timed."""

    info: DeviceInfo
    timer_resolution_ns = 0.0
    ticks_per_slice = TICKS_PER_SLICE
    own_builder: Builder | None = None  # If its kernels are not built by the pinned compiler.

    @abstractmethod
    def run(self, plan: Plan) -> Answer:
        """Raises Crash if a build is at fault, and MachineTrouble otherwise."""

    def conditions(self) -> Conditions:
        """What its sensors read now. `throttling` names only what holds it back at this moment."""
        return Conditions()

    def unfit_because(self) -> str | None:
        """Why nothing should be timed yet, such as "it is at 82 °C"."""
        throttling = self.conditions().throttling
        return f"it is throttled ({', '.join(throttling)})" if throttling else None

    def wait_until_fit(self, progress: Progress) -> None:
        """Comes before each measurement. Raises DeviceUnavailable if resting does not help."""
        deadline = time.monotonic() + MAX_REST_SECONDS
        while reason := self.unfit_because():
            if time.monotonic() >= deadline:
                raise DeviceUnavailable(f"{self.info.name} has rested for {MAX_REST_SECONDS} seconds, and {reason}")
            progress(f"resting, since {reason}")
            time.sleep(REST_POLL_SECONDS)

    def begin_measurement(self) -> None:  # noqa: B027
        """Notes what `was_throttled` will compare with."""

    def was_throttled(self) -> list[str]:
        """What held back the measurement that has just ended. If anything did, it is repeated."""
        return self.conditions().throttling

    def show(self, job: str, activity: str) -> None:  # noqa: B027
        """Tells whoever holds the device what it is working on, until it is closed."""

    def close(self) -> None:  # noqa: B027  Most devices hold nothing between plans.
        """Lets go of processes and files. A later `run` takes them again."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def describe(
    builder: Builder, name: str, kind: DeviceKind, target: Target, features: Iterable[str], **versions: str
) -> DeviceInfo:
    """A device that runs on this machine's CPU."""
    toolchain = builder.toolchain
    environment = {
        "cpu": cpu_model(),
        "os": f"{platform.system()} {platform.release()}",
        "compiler": f"{toolchain.family} {toolchain.version}",
        "harness": BUILDER_VERSION[:12],
    }
    if rustc := find_rustc():
        environment["rustc"] = rustc.version
    if go := find_go():
        environment["go"] = go.version
    return DeviceInfo(
        name=name,
        kind=kind,
        target=target,
        features=sorted(features),
        toolchain=toolchain.family,
        sandboxed=toolchain.sandbox.isolates,
        environment=environment | versions,
    )


def hang(seconds: float, log: str = "") -> Crash:
    return Crash(f"hangs: no answer within {seconds:.0f} seconds", log)
