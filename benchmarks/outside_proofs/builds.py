"""Fetches the outside code, and builds it."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path
from typing import NamedTuple

import platformdirs

from benchmarks.outside_proofs import glue
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.catalogue import library_named
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.libraries.installing import install_library
from montfleet_agent.trouble import scratch_folder
from montfleet_core.errors import UserError
from montfleet_core.operations import FURTHER_OPS
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

PROJECTS = "blst", "fiat-crypto", "arkworks", "s2n-bignum"
_BLST_FIELDS = {256: BUILT_IN_FIELDS["bls12-381-fr"], 384: BUILT_IN_FIELDS["bls12-381-fq"]}
_ARKWORKS_FIELDS = "bn254-fr", "bls12-381-fr", "bls12-381-fq", "secp256k1-fp"


class OutsideBuild(NamedTuple):
    name: str
    target: Target
    build: Build


def builds_of(project: str, builder: Builder) -> Iterator[OutsideBuild]:
    for form, recipe in _recipes_of(project, builder):
        if not isinstance(recipe.contract, Contract):
            continue
        for target in filterfalse(recipe.why_absent, recipe.variant.targets):
            build = builder.kernel(recipe, recipe.contract, target)
            # An adapter's batches are our own loops.
            products = {name: place for name, place in build.entry_points.items() if not name.endswith("_batch")}
            name = f"{project} {form} {recipe.field.name} {target}"
            yield OutsideBuild(name, target, replace(build, entry_points=products))


def _recipes_of(project: str, builder: Builder) -> Iterator[tuple[str, Recipe]]:
    if project == "arkworks":
        yield from _adapted(project, *_ARKWORKS_FIELDS)
        return
    if project == "blst":
        yield from _adapted(project, *(field.name for field in _BLST_FIELDS.values()))
        with BuildFolder.opened(builder.toolchain) as adapters:
            glued = glue.blst_without_mulx(adapters.crate("blst"), _BLST_FIELDS)
    elif project == "fiat-crypto":
        glued = chain(glue.fiat_c(_crate("aws-lc-sys", builder)), glue.fiat_rust(_crate("fiat-crypto", builder)))
    else:
        glued = glue.s2n_bignum(_crate("aws-lc-sys", builder))
    yield from ((each.name, each.recipe) for each in glued)


def _adapted(name: str, *fields: str) -> Iterator[tuple[str, Recipe]]:
    """It is installed apart, so that it does not join this machine's rankings."""
    library, installed = library_named(name), InstalledLibraries(platformdirs.user_cache_path("montfleet-benchmarks"))
    if reason := install_library(installed, library, again=False).reason:
        raise UserError(f"cannot build {name}: {reason}")
    kernel = installed.suite().kernels[library.kernel_name]
    for field in fields:
        recipes = kernel.recipes_on(BUILT_IN_FIELDS[field])
        yield from ((each.variant.name, each) for each in recipes if not _offers_more_than_products(each))


def _offers_more_than_products(recipe: Recipe) -> bool:
    return any(getattr(recipe.variant.settings, op) for op in FURTHER_OPS)


def _crate(name: str, builder: Builder) -> Path:
    with scratch_folder("outside") as folder:
        shutil.copy(Path(__file__).with_name("Cargo.toml"), folder)
        return BuildFolder(folder, builder.toolchain).crate(name)
