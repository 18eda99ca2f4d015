"""Devices that run the native executor as a process: this machine's CPU, and emulators."""

import tempfile
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable, answer_of
from montfleet_agent.harness.protocol import Answer, Crash, Plan
from montfleet_agent.sandbox import Exit
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_core.protocol.devices import DeviceInfo

MAX_MEMORY_BYTES = min(2**30, MEMORY_BYTES)


class NativeDevice(Device):
    slowdown = 1  # How many times a plan's allowance of time it gets.

    def __init__(self, builder: Builder, info: DeviceInfo, executor: bytes) -> None:
        self.info = info
        self.sandbox = builder.toolchain.sandbox
        self._folder = tempfile.TemporaryDirectory(prefix="montfleet-executor-")
        self._executor = Path(self._folder.name, "executor")
        self._executor.write_bytes(executor)
        for path in self._executor, self._executor.parent:
            path.chmod(0o755)  # Root's emulators run as another user.
        self._check_health()

    def run(self, plan: Plan) -> Answer:
        try:
            return self._execute(plan)
        except Crash:
            self._check_health()
            raise

    def _check_health(self) -> None:
        """No kernel is blamed for a crash unless the executor runs without it."""
        try:
            self._execute(Plan([], [], [], seconds=5))
        except Crash as crash:
            raise DeviceUnavailable(f"{self.info.name} cannot run the harness: {crash.log}") from None

    def _execute(self, plan: Plan) -> Answer:
        seconds = plan.seconds * self.slowdown
        return answer_of(plan, self.start(self._executor, plan.encode(), seconds), seconds)

    def start(self, program: Path, stdin: bytes, seconds: float) -> Exit:
        """Runs a program for this device's target, confined as a kernel must be."""
        return self.sandbox.run(
            [program], stdin=stdin, cpu_seconds=seconds, memory_bytes=MAX_MEMORY_BYTES, readable=[program]
        )
