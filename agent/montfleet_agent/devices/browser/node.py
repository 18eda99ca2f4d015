"""Node.js as a device: a fresh process for each plan."""

import shutil
import subprocess
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.browser.wasm import START_SECONDS, V8_OPTIMISE_AT_ONCE, Probe, allowed_seconds
from montfleet_agent.devices.device import DeviceUnavailable, describe
from montfleet_agent.devices.local import LocalDevice
from montfleet_agent.devices.process import ProcessDevice
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.harness.protocol import Plan
from montfleet_agent.sandbox import SYSTEM_FOLDERS, Exit, Sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.targets import Target

_FIRST_VERSION_WITH_RELAXED_SIMD = 21
_DEBIANS_BUILT_IN_MODULES = Path("/usr/share/nodejs")


class Node(ProcessDevice, LocalDevice):
    def __init__(self, builder: Builder, *flags: str) -> None:
        if not (program := shutil.which("node")):
            raise DeviceUnavailable("node needs Node.js 18 or later on the PATH")
        # Version managers put a script on the PATH, which needs an environment that a plan does not get.
        asked = subprocess.run([program, "-p", "process.execPath+'\\n'+process.version"], capture_output=True)
        if asked.returncode:
            raise DeviceUnavailable(f"node does not start: {asked.stderr.decode(errors='replace')}")
        program, version = asked.stdout.decode().splitlines()
        if int(version[1:].split(".")[0]) < _FIRST_VERSION_WITH_RELAXED_SIMD:
            flags += ("--experimental-wasm-relaxed-simd",)
        self._command: list[str | Path] = [program, *V8_OPTIMISE_AT_ONCE, *flags, HARNESS_FOLDER / "node.js"]
        self._readable = [*SYSTEM_FOLDERS, _DEBIANS_BUILT_IN_MODULES, Path(program), HARNESS_FOLDER]
        self._sandbox = builder.toolchain.sandbox
        probed = self._start(b"", START_SECONDS)
        if probed.status and self._sandbox.isolates:  # Its libraries may lie anywhere.
            self._sandbox = Sandbox(None)
            probed = self._start(b"", START_SECONDS)
        if probed.status:
            raise DeviceUnavailable(f"node {version} cannot run the harness: {probed.log}")
        probe = Probe.model_validate_json(probed.output)
        info = describe(builder, "node", DeviceKind.RUNTIME, Target.WASM32, probe.features, node=version)
        self.info = info.model_copy(update={"sandboxed": self._sandbox.isolates})

    def allowed_seconds(self, plan: Plan) -> float:
        return allowed_seconds(plan)

    def execute(self, plan: Plan) -> Exit:
        return self._start(plan.encode(), allowed_seconds(plan))

    def _start(self, plan: bytes, seconds: float) -> Exit:
        return self._sandbox.run(
            self._command, stdin=plan, cpu_seconds=seconds, readable=self._readable, spawning=Spawning.EVENT_LOOP
        )
