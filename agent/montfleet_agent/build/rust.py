"""Compiles a `no_std` Rust kernel with the machine's own rustc: no Cargo, no build script and no dependency."""

import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from montfleet_agent.build.header import constants_of
from montfleet_agent.build.toolchain import COMPILE_CPU_SECONDS, BuildError, check_machine_after
from montfleet_agent.sandbox import SYSTEM_FOLDERS, Sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_core.operations import Op
from montfleet_core.suite.contract import Constant, Contract
from montfleet_core.suite.manifest import Variant
from montfleet_core.targets import FUSED_MADD, Target

TRIPLES = {
    Target.X86_64: "x86_64-unknown-linux-gnu",
    Target.AARCH64: "aarch64-unknown-linux-gnu",
    Target.ARMV7: "armv7-unknown-linux-gnueabihf",
    Target.WASM32: "wasm32-unknown-unknown",
}
# Linking a static library with LTO is what folds the parts of `core` that are used into the one object.
_FLAGS = (
    *("--edition=2021", "--crate-name=kernel", "--crate-type=staticlib", "--emit=link", "--color=never"),
    *("-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "-Cno-vectorize-loops", "-Cno-vectorize-slp"),
)
_RESERVED_BYTES = 2**31  # Address space for its libraries and its threads' stacks.
_TARGET_FLAGS = {Target.AARCH64: ("-Ccode-model=tiny",)}  # As for C: code may lie at any offset in a page.

# The kernel's functions take references and return their result, so they need not care that z may be x or y.
_CRATE = """\
#![no_std]
#[allow(dead_code)]
pub mod montfleet {{
    pub type Limb = u{word_bits};
    pub type Limbs = [Limb; LIMBS];
{constants}
}}
#[path = {path}]
mod kernel;
#[allow(unused_imports)]
use kernel::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {{
    extern "C" {{
        fn mf_trap() -> !;
    }}
    unsafe {{ mf_trap() }}
}}

#[export_name = "mont_mul"]
unsafe extern "C" fn exported_mul(z: *mut montfleet::Limbs, x: *const montfleet::Limbs, y: *const montfleet::Limbs) {{
    *z = kernel::mont_mul(&*x, &*y);
}}
"""
_EXPORT = """
#[export_name = "mont_{op}"]
unsafe extern "C" fn exported_{op}({parameters}) {{
    *z = kernel::mont_{op}({arguments});
}}
"""
TRAP_SOURCE = "void mf_trap(void) { __builtin_trap(); }\n"  # Stable Rust has no portable way to say so.


@dataclass(frozen=True)
class Rustc:
    sysroot: Path
    version: str
    host: str  # Its triple.

    def has(self, target: Target) -> bool:
        return (self.sysroot / "lib/rustlib" / TRIPLES[target] / "lib").is_dir()

    def compile(
        self, sandbox: Sandbox, workdir: Path, crate: str, target: Target, features: Collection[str], *extra: str
    ) -> bytes:
        (workdir / ".crate.rs").write_text(crate, encoding="utf-8")
        flags = [*_FLAGS, *flags_for(target, features), *extra]
        ended = sandbox.run(
            [self.sysroot / "bin/rustc", *flags, f"--target={TRIPLES[target]}", "--out-dir=.scratch", ".crate.rs"],
            cpu_seconds=COMPILE_CPU_SECONDS,
            memory_bytes=MEMORY_BYTES,
            reserved_bytes=_RESERVED_BYTES,
            scratch=workdir / ".scratch",
            spawning=Spawning.PROCESSES,
            readable=(*SYSTEM_FOLDERS, self.sysroot / "bin", self.sysroot / "lib"),
            workdir=workdir,
        )
        if ended.status == 0:
            return ended.output
        # In the sandbox it writes only to its own small folder, which nothing but the kernel can fill.
        if ended.was_killed or not sandbox.isolates:
            check_machine_after("compile", ended)
        error = next((line for line in ended.log.splitlines() if line.startswith("error")), ended.cause)
        raise BuildError(f"does not compile: {error}", ended.log, is_repeatable=" --> " in ended.log)


def flags_for(target: Target, features: Collection[str]) -> list[str]:
    names = sorted({"relaxed-simd" if feature == FUSED_MADD else feature for feature in features})
    return [*_TARGET_FLAGS.get(target, ()), *(f"-Ctarget-feature=+{name}" for name in names)]


@cache
def find_rustc() -> Rustc | None:
    """Asked from the root folder, where no repository's rust-toolchain.toml has a say."""
    try:
        sysroot, details = (
            subprocess.run(["rustc", option], cwd="/", capture_output=True, text=True, check=True).stdout.strip()
            for option in ("--print=sysroot", "-vV")
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    version, *rest = details.splitlines()
    return Rustc(Path(sysroot), version, dict(line.partition(": ")[::2] for line in rest)["host"])


def lacks(target: Target) -> str | None:
    """Why this machine cannot build Rust for the target."""
    if (rustc := find_rustc()) is None:
        return "the agent has no rustc"
    return None if rustc.has(target) else f"the agent's rustc lacks the target {TRIPLES[target]}"


def generate_crate(path: str, variant: Variant, contract: Contract) -> str:
    """The crate around the kernel at `path`."""
    layout = contract.layout
    lines = [f"pub const MU: Limb = {layout.negative_inverse & layout.limb_mask:#x};"]
    lines += (_declare(name, value) for name, value in constants_of(variant, contract).items())
    quoted = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
    crate = _CRATE.format(word_bits=layout.word_bits, constants="\n".join(lines), path=quoted)
    ops = [Op.SQR] * variant.settings.square + variant.settings.further_ops(layout.modulus)
    return crate + "".join(map(_export, ops))


def _export(op: Op) -> str:
    widths = {name: width for name, width in zip("zxy", op.definition.widths, strict=True) if width}
    kinds = {
        name: "montfleet::Limbs" if width == 1 else f"[montfleet::Limbs; {width}]" for name, width in widths.items()
    }
    parameters = ", ".join(f"{name}: *{'mut' if name == 'z' else 'const'} {kind}" for name, kind in kinds.items())
    return _EXPORT.format(op=op, parameters=parameters, arguments=", ".join(f"&*{name}" for name in list(kinds)[1:]))


def _declare(name: str, value: Constant) -> str:
    if isinstance(value, int):
        kind = "usize" if name in ("LIMBS", "LIMB_BITS", "LANES", "MODULUS_BITS") else "i128"
        return f"pub const {name}: {kind} = {value:d};"
    rows: Sequence[list[int]] = [row for row in value if isinstance(row, list)]
    if not rows:
        return f"pub const {name}: [Limb; {len(value)}] = {value};"
    width = max(map(len, rows))
    return f"pub const {name}: [[Limb; {width}]; {len(rows)}] = {[row + [0] * (width - len(row)) for row in rows]};"
