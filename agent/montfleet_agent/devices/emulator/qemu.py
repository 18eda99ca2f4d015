"""ARM CPUs under qemu-user."""

import shutil
import subprocess
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable, describe
from montfleet_agent.devices.native import MAX_MEMORY_BYTES, NativeDevice
from montfleet_agent.sandbox import SYSTEM_FOLDERS, Exit
from montfleet_agent.seccomp import Spawning
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.targets import FEATURES, Target

_PROGRAMS_AND_CPUS = {Target.AARCH64: ("qemu-aarch64", "cortex-a76"), Target.ARMV7: ("qemu-arm", "cortex-a15")}
# qemu sets address space aside for translated code, and for all of a 32-bit guest's.
_RESERVED_BYTES = {Target.AARCH64: 2**29, Target.ARMV7: 2**29 + 2**32}


class Qemu(NativeDevice):
    slowdown = 6

    def __init__(self, target: Target, builder: Builder) -> None:
        name = f"qemu-{target}"
        program, self._cpu = _PROGRAMS_AND_CPUS[target]
        found = shutil.which(program) or shutil.which(f"{program}-static")
        if found is None:
            raise DeviceUnavailable(f"{name} needs the program {program} (Debian and Ubuntu: qemu-user)")
        self._qemu = Path(found).resolve()
        version = subprocess.check_output([found, "--version"], text=True).splitlines()[0]
        info = describe(builder, name, DeviceKind.EMULATOR, target, FEATURES[target], emulator=version)
        super().__init__(builder, info, builder.executor(target))

    def start(self, program: Path, stdin: bytes, seconds: float) -> Exit:
        return self.sandbox.run(
            [self._qemu, "-cpu", self._cpu, program],
            stdin=stdin,
            cpu_seconds=seconds,
            memory_bytes=MAX_MEMORY_BYTES,
            reserved_bytes=_RESERVED_BYTES[self.info.target],
            spawning=Spawning.THREADS,
            readable=(*SYSTEM_FOLDERS, self._qemu, program),
        )
