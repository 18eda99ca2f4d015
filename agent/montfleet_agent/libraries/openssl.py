"""OpenSSL's assembly, as its Perl scripts write it."""

import re
import shutil
from functools import cache

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

_FLAVOURS = {Target.X86_64: "elf", Target.AARCH64: "linux64"}
_ANY_MODULUS = {
    Target.X86_64: ("bn/asm/x86_64-mont.pl", "bn/asm/x86_64-mont5.pl"),
    Target.AARCH64: ("bn/asm/armv8-mont.pl",),
}
_P256 = {Target.X86_64: ("ec/asm/ecp_nistz256-x86_64.pl",), Target.AARCH64: ("ec/asm/ecp_nistz256-armv8.pl",)}
_ENTRY_POINTS = "-Decp_nistz256_mul_mont=mont_mul", "-Decp_nistz256_sqr_mont=mont_sqr"
# An image lies at any offset in a page, so nothing in it may depend on where pages start.
_EDITS = {
    r"(?s)\.globl\s+ecp_nistz256_precomputed.*?\.size\s+ecp_nistz256_precomputed[^\n]*": "",  # 148 KiB of points.
    r"\.align\s+4096": ".align 64",
    r"\badrp\b": "adr",
    r"#?:lo12:[\w.]+": "#0",
}


def openssl(work: BuildFolder) -> Objects:
    home = work.crate("openssl-src") / "openssl"
    shutil.copytree(home / "include/arch", work.folder / "arch")

    @cache
    def assembled(script: str, target: Target) -> bytes:
        work.run("env", "CC=cc", "perl", home / "crypto" / script, _FLAVOURS[target], "openssl.S")
        source = (work.folder / "openssl.S").read_text()
        for pattern, replacement in _EDITS.items():
            source = re.sub(pattern, replacement, source)
        return work.assemble(source.encode(), target, *_ENTRY_POINTS)

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        scripts = _P256 if "NISTZ256" in recipe.variant.settings.defines else _ANY_MODULUS
        return [assembled(script, target) for script in scripts[target]]

    return objects
