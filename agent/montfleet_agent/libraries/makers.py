"""How each published package becomes object files.

A maker does once what all fields share, and returns what gives the objects for one recipe.
"""

import shutil
from collections.abc import Callable
from functools import cache

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_core.suite.cases import LIBRARY_PREFIX
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

Objects = Callable[[Recipe, Target], list[bytes]]

_ARKWORKS_FIELD = """\
#[derive(MontConfig)]
#[modulus = "{modulus}"]
#[generator = "7"] // No product depends on it.
struct Config;
const LIMBS: usize = {limbs};
"""
_BLST_FILES = {
    Target.X86_64: ("mulx_mont_256-x86_64.s", "mulx_mont_384-x86_64.s"),
    Target.AARCH64: ("mul_mont_256-armv8.S", "mul_mont_384-armv8.S"),
}
_BLST_FURTHER_FILES = {
    Target.X86_64: (
        "add_mod_256-x86_64.s",
        "add_mod_384-x86_64.s",
        "ct_inverse_mod_256-x86_64.s",
        "ctx_inverse_mod_384-x86_64.s",
    ),
    Target.AARCH64: (
        "add_mod_256-armv8.S",
        "add_mod_384-armv8.S",
        "ct_inverse_mod_256-armv8.S",
        "ct_inverse_mod_384-armv8.S",
    ),
}
_GMP_FUNCTIONS = "mul_basecase", "sqr_basecase", "redc_1", "sbpi1_bdiv_r", "addmul_1", "add_n", "sub_n"
_GMP_HEADERS = "fib_table.h", "fac_table.h", "sieve_table.h", "mp_bases.h"


def arkworks(work: BuildFolder) -> Objects:
    def objects(recipe: Recipe, _: Target) -> list[bytes]:
        modulus, product = recipe.field.modulus, work.folder / "arkworks.o"
        field = _ARKWORKS_FIELD.format(modulus=modulus, limbs=-(-modulus.bit_length() // 64))
        (work.folder / "arkworks/field.rs").write_text(field)
        features = "ark-ff,ark-std" + ",asm" * recipe.variant.name.endswith("-asm")
        features += ",operations" * bool(recipe.further_ops)
        flags = "-Ctarget-feature=+bmi2,+adx", f"--emit=obj={product}"
        work.run("cargo", "rustc", "--release", f"--features={features}", "--", *flags)
        return [product.read_bytes()]

    return objects


def blst(work: BuildFolder) -> Objects:
    folder = work.crate("blst") / "blst/build/elf"

    @cache
    def assembled(name: str, target: Target) -> bytes:
        return work.assemble((folder / name).read_bytes(), target)

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        names = _BLST_FILES[target] + _BLST_FURTHER_FILES[target] * bool(recipe.further_ops)
        return [assembled(name, target) for name in names]

    return objects


def gmp(work: BuildFolder) -> Objects:
    [sources] = work.crate("gmp-mpfr-sys").glob("gmp-*-c")
    folder = shutil.copytree(sources, work.folder / "gmp/sources")
    work.run("sh", "configure", "--disable-shared", "--with-pic", within=folder)
    work.run("make", *_GMP_HEADERS, within=folder)
    work.run("make", *(f"{name}.lo" for name in _GMP_FUNCTIONS), within=folder / "mpn")
    made = [(folder / f"mpn/{name}.o").read_bytes() for name in _GMP_FUNCTIONS]
    return lambda *_: made


def libsecp256k1(work: BuildFolder) -> Objects:
    sources = work.crate("secp256k1-sys") / "depend/secp256k1"
    shutil.copytree(sources, work.folder / "secp256k1", ignore=shutil.ignore_patterns("*.c", "*.json"))

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        flags = "-Isecp256k1", "-Isecp256k1/src", f"-D{recipe.variant.reduction.name}"
        return [work.compile("libsecp256k1/field.c", target, *flags, features=recipe.variant.targets[target])]

    return objects


def mcl(work: BuildFolder) -> Objects:
    home = work.crate("mcl_rust") / "mcl"
    settings = "-DMCL_FP_BIT=384", "-DMCL_MSM=0", f"-I{home}", f"-I{home}/include"
    work.run("c++", *settings, "mcl/dump.cpp", home / "src/asm/bint-x64-amd64.S", "-o", "mcl/dump")

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        return [work.assemble(work.run("mcl/dump", str(recipe.field.modulus)).stdout, target)]

    return objects


def generated_wasm(work: BuildFolder) -> Objects:
    work.run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")

    def objects(recipe: Recipe, _: Target) -> list[bytes]:
        variant, script = recipe.variant, f"{recipe.kernel.name.removeprefix(LIBRARY_PREFIX)}/generate.js"
        form = str(variant.limb_bits), variant.reduction, *variant.settings.defines.values()
        return [work.run("node", script, str(recipe.field.modulus), *form).stdout]

    return objects
