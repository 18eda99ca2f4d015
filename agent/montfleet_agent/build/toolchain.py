"""The pinned compiler, and the only flags that it is ever given.

Zig is used for the clang and lld inside it. Calling those directly avoids zig's own cache and C library.
"""

import re
from collections.abc import Collection, Sequence
from importlib import metadata
from pathlib import Path

from montfleet_agent.build.headers import ZIG_HOME, c_header_flags, cpp_header_flags
from montfleet_agent.build.linked import Linked
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.sandbox import Exit, Sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.suite.languages import is_cpp
from montfleet_core.targets import FUSED_MADD, Target

COMPILE_CPU_SECONDS = 120
MAX_WASM_MEMORY_BYTES = 256 * 2**20

_COMMON_FLAGS = (
    *("-O3", "-DNDEBUG", "-Wall", "-Wextra"),
    *("-fomit-frame-pointer", "-fno-stack-protector", "-fvisibility=hidden"),
    *("-fno-unwind-tables", "-fno-asynchronous-unwind-tables", "-ffunction-sections", "-fdata-sections"),
    "-Werror=date-time",  # Builds must be reproducible.
    "-ffp-contract=off",  # A float kernel fuses where it says so, and nowhere else.
)
_CPP_FLAGS = ("-xc++", "-std=gnu++20", "-fno-threadsafe-statics", "-include", str(HARNESS_FOLDER / "throw.h"))
CLANG_CPP_FLAGS = ("-fignore-exceptions",)  # It takes `try` and `catch`, and makes no code for them.
# The vectorisers turn carry chains into shuffles, at up to twice the time.
CLANG_FLAGS = ("-fno-color-diagnostics", "-fno-vectorize", "-fno-slp-vectorize")
_TRIPLES = {
    Target.X86_64: "x86_64-linux-none",
    Target.AARCH64: "aarch64-linux-none",
    Target.ARMV7: "armv7a-linux-gnueabihf",
    Target.WASM32: "wasm32",
}
_TARGET_FLAGS = {
    Target.X86_64: ("-fPIE",),
    # The tiny model finds data without adrp, so code can lie at any offset in a page. Android and macOS reserve x18.
    Target.AARCH64: ("-fPIE", "-mcmodel=tiny", "-ffixed-x18"),
    Target.ARMV7: ("-fPIE", "-march=armv7ve", "-marm", "-mfpu=vfpv4-d16"),
    Target.WASM32: (),
}
_FEATURE_FLAGS = {
    (Target.AARCH64, "neon"): (),
    (Target.ARMV7, "neon"): ("-mfpu=neon-vfpv4",),
    (Target.WASM32, FUSED_MADD): ("-mrelaxed-simd",),
}
WASM_LINK = (
    *("wasm-ld", "--no-entry", "--export=mf_entry"),
    *("--stack-first", "-z", f"stack-size={256 * 2**10}", f"--max-memory={MAX_WASM_MEMORY_BYTES}"),
)
_ELF_LINK = ("ld.lld", "-static", "--no-dynamic-linker", "--gc-sections")
_IMAGE_LINK = (*_ELF_LINK, "-pie", "-z", "norelro", "-T", HARNESS_FOLDER / "image.ld")
_SPACED_LINK = (*_IMAGE_LINK, "-T", HARNESS_FOLDER / "spacing.ld")
_SPACING = 64  # As in spacing.ld.
_STRIP = ("--strip-all",)
_FLAT = (*_STRIP, "--oformat=binary")
_POINTS_INTO_SOURCE = re.compile(r"^\S+:\d+:\d+: (fatal )?error: ", re.MULTILINE)
# The system's own words, at the end of a line that neither points into a source file nor quotes one.
_MACHINE_FAULT = re.compile(
    r"^(?!\s|.*:\d+: ).*(No space left on device|Disk quota exceeded|Input/output error"
    r"|Too many open files in system|Resource temporarily unavailable"
    r"|(Killed|Terminated|Hangup|Interrupt|Quit) signal terminated program \S+)( \(os error \d+\))?'?$",
    re.MULTILINE,
)


class BuildError(Exception):
    def __init__(self, reason: str, log: str, *, is_repeatable: bool) -> None:
        super().__init__(reason)
        self.reason, self.log, self.is_repeatable = reason, log, is_repeatable


class BuildTimeout(BuildError):
    """The compiler used up its CPU time, which a second try would only do again."""


def check_machine_after(step: str, ended: Exit) -> None:
    """Of a compiler or linker that failed. Raises MachineTrouble if the machine is seen to be the cause."""
    if ended.was_killed:
        raise MachineTrouble(f"cannot {step}: the compiler {ended.killing}")
    if said := _MACHINE_FAULT.search(ended.log):
        raise MachineTrouble(f"cannot {step} on this machine: {said[0]}")


def flags_for(target: Target, features: Collection[str], compiler_headers: Path) -> list[str]:
    """Those for C and assembly that gcc and clang share."""
    return ["-std=gnu17", "-ffreestanding", *_code_flags(target, features), *c_header_flags(target, compiler_headers)]


def cpp_flags_for(target: Target, features: Collection[str]) -> list[str]:
    """Likewise for C++, but for where its standard headers lie."""
    return [*_CPP_FLAGS, *_code_flags(target, features)]


def _code_flags(target: Target, features: Collection[str]) -> list[str]:
    flags = [*_COMMON_FLAGS, *_TARGET_FLAGS[target]]
    for feature in sorted(features):
        flags += _FEATURE_FLAGS.get((target, feature), (f"-m{feature}",))
    return flags


class Toolchain:
    family = "zig"
    version = metadata.version("ziglang")
    records_lines = False  # Whether what it builds says which line each instruction came from.

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox

    @property
    def for_harness(self) -> "Toolchain":
        """What builds the executor and the runtime."""
        return self

    @property
    def has_cpp(self) -> bool:
        return True

    def compile(
        self, workdir: Path, source: str | Path, target: Target, features: Collection[str], *extra: str
    ) -> bytes:
        headers = ZIG_HOME / "lib/include"
        if is_cpp(str(source)):
            flags = [*cpp_flags_for(target, features), *CLANG_CPP_FLAGS, *cpp_header_flags(target, headers)]
        else:
            flags = flags_for(target, features, headers)
        clang = ZIG_HOME / "zig", "clang", f"--target={_TRIPLES[target]}", *CLANG_FLAGS
        return self._run("compile", workdir, [*clang, *flags, *extra, "-c", source])

    def link_image(self, workdir: Path, objects: Sequence[bytes], target: Target) -> Linked:
        if target is Target.WASM32:
            return Linked.from_output(self.link(workdir, objects, (*WASM_LINK, *_STRIP, "--print-map")), target)
        command, alignment = self.native_layout(workdir, objects)
        output = self.link(workdir, objects, (*command, *_FLAT, "--print-map"))
        return Linked.from_output(output, target).with_alignment(alignment)

    def native_layout(self, workdir: Path, objects: Sequence[bytes]) -> tuple[Sequence[str | Path], int]:
        """How to link them, and the alignment that they ask for. Spacing hides that, so a plain link finds it."""
        alignment = Linked(self.link(workdir, objects, (*_IMAGE_LINK, *_FLAT))).alignment
        return _SPACED_LINK if alignment <= _SPACING else _IMAGE_LINK, alignment

    def link_program(self, workdir: Path, objects: Sequence[bytes]) -> bytes:
        return self.link(workdir, objects, (*_ELF_LINK, *_STRIP, "-pie"))

    def link(self, workdir: Path, objects: Sequence[bytes], command: Sequence[str | Path]) -> bytes:
        names = [f".{index}.o" for index in range(len(objects))]
        for name, content in zip(names, objects, strict=True):
            (workdir / name).write_bytes(content)
        return self._run("link", workdir, [ZIG_HOME / "zig", *command, "--threads=1", *names])

    def _run(
        self,
        step: str,
        workdir: Path,
        command: Sequence[str | Path],
        readable: Sequence[Path] = (ZIG_HOME, HARNESS_FOLDER),
        spawning: Spawning = Spawning.NOTHING,
        output: Path | None = None,
    ) -> bytes:
        """The work folder is read-only, so the product comes on standard output unless it has a file."""
        if output:
            output.write_bytes(b"")
        ended = self.sandbox.run(
            [*command, "-o", output or "-"],
            cpu_seconds=COMPILE_CPU_SECONDS,
            memory_bytes=MEMORY_BYTES,
            readable=readable,
            workdir=workdir,
            writable=output,
            spawning=spawning,
        )
        if ended.status == 0:
            return output.read_bytes() if output else ended.output
        check_machine_after(step, ended)
        log = ended.log.replace(f"{HARNESS_FOLDER}/", "").replace(f"{ZIG_HOME}/", "")
        if ended.timed_out:
            kind = BuildTimeout if ended.used_up_cpu else BuildError
            raise kind(f"does not {step}: it took over {COMPILE_CPU_SECONDS} seconds", log, is_repeatable=False)
        errors = [line for line in log.splitlines() if "error: " in line.lower()]
        cause = errors[0].removeprefix("./") if errors else ended.cause
        # A diagnostic that points into a source file will come again. A want of memory may not.
        raise BuildError(f"does not {step}: {cause}", log, is_repeatable=bool(_POINTS_INTO_SOURCE.search(log)))
