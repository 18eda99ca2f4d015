"""Builds a Rust library: one run of Cargo for all the recipes that share a target and features.

Its adapter is a crate, which includes the `builds.rs` that is written here: a module for each recipe. `rust/` among the
adapters has what they share. In a manifest, `defines.ELEMENT` is the type that a variant's pointers lead to, and
`defines.FEATURES` its Cargo features. An adapter that takes only some files of a crate names it in `defines.SOURCES`,
and finds its `src` as `shipped`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from montfleet_agent.build import rust
from montfleet_agent.build.packages.cargo.panics import with_panics_as_traps
from montfleet_agent.devices.cpu import cpu_features, host_target
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_agent.libraries.recipes import served_by
from montfleet_core.operations import Op
from montfleet_core.suite.cases import LIBRARY_PREFIX
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.manifest import Variant
from montfleet_core.targets import Target

SHARED_FOLDER = "rust"

_MODULE = """\
mod {prefix} {{
    use super::*;
    const LIMBS: usize = {limbs};
    const LAZY: bool = {is_lazy};
    field!("{field.name}", "{field.modulus}");
    type Element = {element};
    type Pair = [Element; 2];
{exports}}}
"""
# Machine code is then made only for what the adapter calls, and not for each crate's curves, hashes and transforms.
_ON_DEMAND = "-Zcross-crate-inline-threshold=always"
# What a library marks `#[inline]` is inlined, as where it has one caller, however many recipes share it here.
_INLINE = "-Cllvm-args=-inlinehint-threshold=5000"
# Android and macOS reserve x18. No code of the standard library's own is reached.
_TARGET_FLAGS = {Target.AARCH64: ("-Zfixed-x18", "-Cunsafe-allow-abi-mismatch=fixed-x18")}
_EXTRACT = "--relocatable", "--gc-sections", "--unique", "--force-group-allocation", f"-T{SHARED_FOLDER}/extract.ld"


class _Options(NamedTuple):
    """What one run of Cargo can have only one of."""

    target: Target
    cpu_features: tuple[str, ...]
    cargo_features: str


def why_not_built(variant: Variant, target: Target) -> str | None:
    """Only this machine's own CPU runs x86-64 code, so what that cannot run is not worth the wait."""
    if target is Target.X86_64:
        present = cpu_features(target) if host_target() is target else set()
        if missing := [feature for feature in variant.targets[target] if feature not in present]:
            return f"it needs an x86-64 CPU with {' and '.join(missing)}"
    if not ((rustc := rust.find_rustc()) and rustc.has(target)):
        return f"it needs Rust's standard library for {rust.TRIPLES[target]}"
    return None


def rust_library(work: BuildFolder) -> Objects:
    @cache
    def archive(recipes: tuple[Recipe, ...], options: _Options) -> bytes:
        modules = {f"build{number}": recipe for number, recipe in enumerate(recipes)}
        return with_panics_as_traps(_compile(work, modules, options, "link"), options.target)

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        options = _options(recipe, target)
        if target is Target.WASM32:  # Its linker cannot rename a function.
            return [_compile(work, {"mont": recipe}, options, "obj")]
        alike = tuple(each for each, its in served_by(recipe.kernel) if _options(each, its) == options)
        return [_extract(work, archive(alike, options), f"build{alike.index(recipe)}", _entry_points(recipe))]

    return objects


def _options(recipe: Recipe, target: Target) -> _Options:
    variant = recipe.variant
    return _Options(target, tuple(variant.targets[target]), variant.settings.defines.get("FEATURES", ""))


def _compile(work: BuildFolder, modules: dict[str, Recipe], options: _Options, kind: str) -> bytes:
    """Each module's entry points start with its name. `kind` is the output that rustc is asked for."""
    first, target, product = next(iter(modules.values())), options.target, work.folder / "product"
    crate = work.folder / first.kernel.name.removeprefix(LIBRARY_PREFIX)
    if (sources := first.variant.settings.defines.get("SOURCES")) and not (crate / "shipped").exists():
        (crate / "shipped").symlink_to(work.crate(sources) / "src")
    (crate / "builds.rs").write_text("".join(_module(prefix, recipe) for prefix, recipe in modules.items()))
    flags = "-Awarnings", _ON_DEMAND, *_TARGET_FLAGS.get(target, ()), *rust.flags_for(target, options.cpu_features)
    work.run(
        # For provekit's `portable_simd`, and the unstable flags above.
        *("env", "RUSTC_BOOTSTRAP=1", "CARGO_ENCODED_RUSTFLAGS=" + "\x1f".join(flags)),
        *("cargo", "rustc", "--release", "--crate-type=staticlib", f"--config=../{SHARED_FOLDER}/config.toml"),
        *(f"--target={rust.TRIPLES[target]}", f"--features={options.cargo_features}"),
        *("--", _INLINE, f"--emit={kind}={product}"),
        within=crate,
    )
    return product.read_bytes()


def _module(prefix: str, recipe: Recipe) -> str:
    assert isinstance(recipe.contract, Contract)
    return _MODULE.format(
        prefix=prefix,
        limbs=recipe.contract.layout.limbs,
        is_lazy=str(recipe.variant.is_lazy).lower(),
        field=recipe.field,
        element=recipe.variant.settings.defines.get("ELEMENT", "Scalar"),
        exports="".join(f'    export!("{prefix}_{name}", {name});\n' for name in _entry_points(recipe)),
    )


def _entry_points(recipe: Recipe) -> list[str]:
    """Without their prefix."""
    settings = recipe.variant.settings
    products = [Op.MUL, *[Op.SQR] * settings.square]
    return [*products, *(f"{op}_batch" for op in products if settings.batch), *recipe.further_ops]


def _extract(work: BuildFolder, archive: bytes, prefix: str, entry_points: Sequence[str]) -> bytes:
    """One module's functions, under their usual names."""
    roots = (f"--undefined={prefix}_{name}" for name in entry_points)
    names = (f"--defsym=mont_{name}={prefix}_{name}" for name in entry_points)
    return work.link([archive], *_EXTRACT, *roots, *names)
