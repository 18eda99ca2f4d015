"""The faults that a device's builds have shown. One that is seen anywhere stands until the machine code changes."""

from montfleet_agent.build.builder import Build
from montfleet_agent.build.packages.building import CRASH_HINTS
from montfleet_agent.cache import Cache, digest
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.harness.protocol import Crash
from montfleet_core.judging.checks import Check, Status
from montfleet_core.protocol.devices import DeviceInfo


def check_of(build: Build, cause: Wrong | Crash | None = None) -> Check:
    sound = Check(status=Status.OK, build=build.hash, traits=build.traits)
    if isinstance(cause, Wrong):
        found = {"status": Status.WRONG, "reason": cause.reason, "counterexample": cause.counterexample}
        return Check.model_validate(dict(sound) | found)
    if isinstance(cause, Crash):
        package = build.recipe.kernel.package
        log = f"{cause.log}\n{CRASH_HINTS[package]}".strip() if package and cause.trapped else cause.log
        found = {"status": Status.FAILED, "reason": cause.reason, "log": log, "trapped": cause.trapped}
        return Check.model_validate(dict(sound) | found)
    return sound


def analysed_fault(build: Build, reason: str) -> Check:
    """It is not remembered with the others: each analysis finds it again, and a new promise may mend it."""
    return Check(status=Status.WRONG, reason=reason, build=build.hash, traits=build.traits)


class KnownFaults:
    def __init__(self, cache: Cache, device: DeviceInfo) -> None:
        self._cache = cache
        # Not the rest of its environment: a new operating system or gate mends no build.
        self._device = digest(device.name, device.environment.get("cpu", ""))
        self._by_build: dict[str, Check | None] = {}

    def add(self, fault: Check) -> None:
        """One that the machine may have caused holds for this run only."""
        assert fault.build
        self._by_build[fault.build] = fault
        if fault.is_lasting_fault:
            self._cache.keep(self._key(fault.build), fault.model_dump_json().encode())

    def of(self, build: Build) -> Check | None:
        if build.hash not in self._by_build:
            kept = self._cache.kept(self._key(build.hash))
            self._by_build[build.hash] = Check.model_validate_json(kept) if kept else None
        fault = self._by_build[build.hash]
        if fault and fault.still_holds(build.traits, build.contract.input_limit):
            return fault if fault.traits else fault.model_copy(update={"traits": build.traits})
        return None

    def _key(self, build: str) -> str:
        return f"fault/{self._device}/{build}"
