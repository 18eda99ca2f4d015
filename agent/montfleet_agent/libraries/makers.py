"""How each published package becomes object files.

A maker does once what all fields share, and returns what gives the objects for one recipe.
"""

import shutil
from collections.abc import Callable
from functools import cache

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.go_assembly import GoModule
from montfleet_core.suite.cases import LIBRARY_PREFIX
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

Objects = Callable[[Recipe, Target], list[bytes]]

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


def blst(work: BuildFolder) -> Objects:
    folder = work.crate("blst") / "blst/build/elf"

    @cache
    def assembled(name: str, target: Target) -> bytes:
        return work.assemble((folder / name).read_bytes(), target)

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        names = _BLST_FILES[target] + _BLST_FURTHER_FILES[target] * bool(recipe.further_ops)
        return [assembled(name, target) for name in names]

    return objects


def cloudflare_bn256(work: BuildFolder) -> Objects:
    module = GoModule(work, "github.com/cloudflare/bn256")
    return lambda _, target: [module.functions("gfp", ["gfpMul"], target)]


def libsecp256k1(work: BuildFolder) -> Objects:
    sources = work.crate("secp256k1-sys") / "depend/secp256k1"
    shutil.copytree(sources, work.folder / "secp256k1", ignore=shutil.ignore_patterns("*.c", "*.json"))

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        flags = "-Isecp256k1", "-Isecp256k1/src", f"-D{recipe.variant.reduction.name}"
        return [work.compile("libsecp256k1/field.c", target, *flags, features=recipe.variant.targets[target])]

    return objects


def generated_wasm(work: BuildFolder) -> Objects:
    work.run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")

    def objects(recipe: Recipe, _: Target) -> list[bytes]:
        variant, script = recipe.variant, f"{recipe.kernel.name.removeprefix(LIBRARY_PREFIX)}/generate.js"
        form = str(variant.limb_bits), variant.reduction, *variant.settings.defines.values()
        return [work.run("node", script, str(recipe.field.modulus), *form).stdout]

    return objects
