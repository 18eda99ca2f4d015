"""mcl has other code for each target, and more for AVX-512."""

import re
import shutil
from functools import cache
from pathlib import Path

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

_X86_ASSEMBLY = "src/asm/bint-x64-amd64.S"
_VECTOR_ENTRY_POINTS = {
    8: ("-Dmcl_c5_vmul=mont_mul", "-Dmcl_c5_vsqr=mont_sqr"),
    16: ("-Dmcl_c5_vmulA=mont_mul",),
}
_UNUSED_FUNCTION = re.compile(r"^define (?!private|void @mcl_fp_montNF[46]L)", re.MULTILINE)
_WASM_FLAGS = "-DMCL_STANDALONE", "-DCYBOZU_MINIMUM_EXCEPTION", "-Imcl/include", "-Imcl/src"


def mcl(work: BuildFolder) -> Objects:
    home = work.folder / "mcl"
    shutil.copytree(work.crate("mcl_rust") / "mcl", home, dirs_exist_ok=True)

    @cache
    def dumper() -> Path:
        settings = "-DMCL_FP_BIT=384", "-DMCL_MSM=0", "-Iinclude"
        work.run("c++", *settings, "dump.cpp", _X86_ASSEMBLY, "-o", "dump", within=home)
        return home / "dump"

    @cache
    def for_aarch64() -> bytes:
        """mcl's build gives this file to clang too. A private function that nothing calls is not compiled."""
        (home / "products.ll").write_text(_UNUSED_FUNCTION.sub("define private ", (home / "src/base64.ll").read_text()))
        return work.compile("mcl/products.ll", Target.AARCH64)

    @cache
    def for_wasm(limbs: int) -> bytes:
        return work.compile("mcl/wasm.cpp", Target.WASM32, f"-DLIMBS={limbs}", *_WASM_FLAGS)

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        modulus = recipe.field.modulus
        if target is Target.AARCH64:
            return [for_aarch64()]
        if target is Target.WASM32:
            return [for_wasm(-(-modulus.bit_length() // 32))]
        if entry_points := _VECTOR_ENTRY_POINTS.get(recipe.variant.settings.lanes):
            return [work.assemble(_with_every_store((home / _X86_ASSEMBLY).read_bytes()), target, *entry_points)]
        extension = ["fp2"] * recipe.variant.settings.fp2_mul
        return [work.assemble(work.run(dumper(), str(modulus), *extension).stdout, target)]

    return objects


def _with_every_store(source: bytes) -> bytes:
    """mcl_c5_vmulA is wrong where one of its upper eight lanes needs the last subtraction, and would fail the gate.

    After that subtraction it leaves out four stores, and repeats four others. Those repeats give their places up.
    """

    def store(register: int) -> bytes:
        return f"vmovdqa64 %zmm{register}, {64 * (register - 2)}(%rdi)".encode()

    for repeated, missing in (10, 3), (12, 5), (14, 7), (16, 9):
        source = store(missing).join(source.rsplit(store(repeated), 1))
    return source
