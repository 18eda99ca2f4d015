"""The few functions of GMP that a Montgomery product needs."""

import re
import shutil
from functools import cache
from pathlib import Path

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.targets import Target

_PRODUCTS_AND_REDUCTIONS = "mul_basecase", "sqr_basecase", "redc_1", "sbpi1_bdiv_r"
_TABLES = "fib_table.h", "fac_table.h", "sieve_table.h", "mp_bases.h"
_AARCH64_ASSEMBLY = {
    "mul_1": "mul_1.asm",
    "addmul_1": "aorsmul_1.asm",
    "add_n": "aors_n.asm",
    "sub_n": "aors_n.asm",
    "sqr_diag_addlsh1": "sqr_diag_addlsh1.asm",
}
_AARCH64_SETTINGS = {"GMP_LIMB_BITS": "64", "DEFN_LONG_LONG_LIMB": ""}  # In gmp.h. All others are 0.


def gmp(work: BuildFolder) -> Objects:
    [sources] = work.crate("gmp-mpfr-sys").glob("gmp-*-c")

    @cache
    def made(target: Target) -> list[bytes]:
        return _for_this_x86(work, sources) if target is Target.X86_64 else _for_aarch64(work, sources)

    return lambda _, target: made(target)


def _for_this_x86(work: BuildFolder, sources: Path) -> list[bytes]:
    functions = *_PRODUCTS_AND_REDUCTIONS, "addmul_1", "add_n", "sub_n"
    folder = shutil.copytree(sources, work.folder / "gmp/x86_64")
    work.run("sh", "configure", "--disable-shared", "--with-pic", within=folder)
    work.run("make", *_TABLES, within=folder)
    work.run("make", *(f"{name}.lo" for name in functions), within=folder / "mpn")
    return [(folder / f"mpn/{name}.o").read_bytes() for name in functions]


def _for_aarch64(work: BuildFolder, sources: Path) -> list[bytes]:
    """Every Cortex core gets the same files, so `configure` has nothing to choose, and any host can build them."""
    folder = work.folder / "gmp/aarch64"
    folder.mkdir()
    generic = [f"mpn/generic/{name}.c" for name in _PRODUCTS_AND_REDUCTIONS]
    for name in "gmp-impl.h", "longlong.h", "mpn/arm64/gmp-mparam.h", *generic:
        shutil.copy(sources / name, folder)
    for name in _TABLES:  # None of these functions reads one.
        (folder / name).touch()
    template = (sources / "gmp-h.in").read_text()
    (folder / "gmp.h").write_text(re.sub(r"@(\w+)@", lambda name: _AARCH64_SETTINGS.get(name[1], "0"), template))

    made = [work.compile(f"gmp/aarch64/{name}.c", Target.AARCH64, "-Igmp") for name in _PRODUCTS_AND_REDUCTIONS]
    for function, file in _AARCH64_ASSEMBLY.items():
        expanded = work.run("m4", f"-I{sources}", f"-DOPERATION_{function}", f"mpn/arm64/{file}", within=folder)
        made.append(work.assemble(expanded.stdout, Target.AARCH64))
    return made
