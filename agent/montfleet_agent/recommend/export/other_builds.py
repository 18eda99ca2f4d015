"""Compiles an export as programs will that ignore its flags: without optimisation, and as C++."""

from montfleet_agent.build.system import SystemToolchain
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.trouble import scratch_folder
from montfleet_core.suite.kernels import SOURCE_FILE
from montfleet_core.suite.manifest import Settings
from montfleet_core.targets import Target

_UNOPTIMISED = {"at -O0": ("-O0", "-fno-omit-frame-pointer")}
_AS_CPP = {"as C++": ("-xc++", "-std=gnu++17", "-fsyntax-only")}  # A system's C compiler may come without it.


def rejections(content: bytes, settings: Settings, toolchain: Toolchain, target: Target) -> dict[str, str]:
    """What went wrong, for each way that fails."""
    ways = _UNOPTIMISED if isinstance(toolchain, SystemToolchain) else _UNOPTIMISED | _AS_CPP
    reasons = {}
    with scratch_folder("export") as folder:
        (folder / SOURCE_FILE).write_bytes(content)
        for way, flags in ways.items():
            try:
                toolchain.compile(folder, SOURCE_FILE, target, settings.targets[target], *flags)
            except BuildError as error:
                reasons[way] = error.reason
    return reasons
