"""Devices that run the native executor as a process: this machine's CPU, and emulators."""

import threading
from contextlib import suppress
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.process import ProcessDevice
from montfleet_agent.harness.protocol import Plan
from montfleet_agent.sandbox import Exit
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_agent.trouble import temporary_folder, writing_in
from montfleet_core.protocol.devices import DeviceInfo
from montfleet_core.scratch import ScratchFolder

MAX_MEMORY_BYTES = min(2**30, MEMORY_BYTES)


class _ExecutorFile:
    """It lies in the temporary folder for as long as this object lives, where anything may befall it."""

    def __init__(self, content: bytes) -> None:
        with writing_in(temporary_folder()):
            self._content, self._folder = content, ScratchFolder("executor")
            self.path = self._folder.path / "executor"
            self.path.write_bytes(content)
            self.path.chmod(0o700)

    def is_whole(self) -> bool:
        with suppress(OSError):
            return self.path.read_bytes() == self._content
        return False


class NativeDevice(ProcessDevice):
    slowdown = 1  # How many times a plan's allowance of time it gets.

    def __init__(self, builder: Builder, info: DeviceInfo, executor: bytes) -> None:
        self.info = info
        self.sandbox = builder.toolchain.sandbox
        self._executor, self._file, self._replacing = executor, _ExecutorFile(executor), threading.Lock()
        self.check_health()

    def allowed_seconds(self, plan: Plan) -> float:
        return plan.seconds * self.slowdown

    def execute(self, plan: Plan) -> Exit:
        with self._replacing:
            if not self._file.is_whole():
                self._file = _ExecutorFile(self._executor)
            file = self._file
        ended = self.start(file.path, plan.encode(), self.allowed_seconds(plan))
        if not file.is_whole():
            raise DeviceUnavailable(f"{self.info.name}: {file.path} was damaged or removed while it ran")
        return ended

    def start(self, program: Path, stdin: bytes, seconds: float) -> Exit:
        """Runs a program for this device's target, confined as a kernel must be."""
        return self.sandbox.run(
            [program], stdin=stdin, cpu_seconds=seconds, memory_bytes=MAX_MEMORY_BYTES, readable=[program]
        )
