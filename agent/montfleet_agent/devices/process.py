"""Devices that run each plan as a process of its own, and who is to blame when that process fails."""

import signal
from abc import abstractmethod
from dataclasses import replace

from montfleet_agent.devices.device import OUT_OF_MEMORY, WASM_TRAP, Device, DeviceUnavailable, hang
from montfleet_agent.harness.protocol import Answer, Crash, Plan
from montfleet_agent.sandbox import Exit
from montfleet_core.targets import Target

_EMPTY_PLAN = Plan([], [], [], seconds=5)
_TRAPS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP, signal.SIGSYS)
_EXECUTOR_FAULT = 70  # As in executor.c.


class ProcessDevice(Device):
    @abstractmethod
    def allowed_seconds(self, plan: Plan) -> float:
        """Of CPU time."""

    @abstractmethod
    def execute(self, plan: Plan) -> Exit:
        """Raises MachineTrouble if the executor could not be started."""

    def run(self, plan: Plan) -> Answer:
        ended = self._attempt(plan)
        if ended.has_failed and not (self._has_trapped(ended) or ended.used_up_cpu):
            ended = self._attempt(plan)  # Any other end may be a passing trouble of the machine's, so it must recur.
        if ended.timed_out:
            raise hang(self.allowed_seconds(plan), ended.log)
        if ended.status:
            log = ended.log or f"The process ended with: {ended.cause}"
            raise Crash(f"crashes: {ended.cause}", log, trapped=self._has_trapped(ended))
        return plan.read_answer(ended.output)

    def check_health(self, plan: Plan = _EMPTY_PLAN) -> None:
        """No kernel is blamed unless the executor can take in the same plan and answer it, with no kernel run."""
        ended = self.execute(replace(plan, launches=[]))
        if ended.has_failed:
            raise DeviceUnavailable(f"{self.info.name} cannot run the harness: {ended.log.strip() or ended.cause}")

    def _attempt(self, plan: Plan) -> Exit:
        """Raises DeviceUnavailable if it fails, and the machine is seen to be the cause."""
        ended = self.execute(plan)
        if not ended.has_failed:
            return ended
        if ended.was_killed:
            raise DeviceUnavailable(f"{self.info.name}: the executor {ended.killing}")
        # The executor itself runs out under its own limit, on a build with huge arrays. An engine or emulator does not.
        if ended.status != _EXECUTOR_FAULT and OUT_OF_MEMORY.search(ended.log):
            raise DeviceUnavailable(f"{self.info.name} is short of memory: {ended.log.strip()}")
        self.check_health(plan)
        return ended

    def _has_trapped(self, ended: Exit) -> bool:
        if self.info.target is Target.WASM32:
            return WASM_TRAP in ended.log  # A signal is the engine's own.
        return ended.signal_number in _TRAPS
