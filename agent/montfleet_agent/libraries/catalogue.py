"""The libraries that montfleet knows. Each has an adapter in `adapters/`, which is a kernel with objects to come."""

import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from montfleet_agent.cache import digest_files
from montfleet_agent.devices.cpu import host_target
from montfleet_agent.libraries import makers, rust
from montfleet_agent.libraries.build_folder import ADAPTERS, BuildFolder
from montfleet_agent.libraries.gmp import gmp
from montfleet_agent.libraries.gnark import gnark_crypto
from montfleet_agent.libraries.mcl import mcl
from montfleet_agent.libraries.openssl import openssl
from montfleet_agent.libraries.recipes import served_by
from montfleet_agent.libraries.s2n_bignum import s2n_bignum
from montfleet_core.errors import unknown_name
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import LIBRARY_PREFIX
from montfleet_core.suite.kernels import MANIFEST_FILE, SOURCE_FILE, Kernel, read_kernel
from montfleet_core.suite.manifest import Variant
from montfleet_core.targets import Target


@dataclass(frozen=True)
class Library:
    name: str
    maker: Callable[[BuildFolder], makers.Objects]
    programs: tuple[str, ...]
    probes_x86: bool = False  # It picks its x86-64 code by running on the CPU, so only that host builds it.
    headers: tuple[str, ...] = ()  # Those that its adapter shares with others.

    @property
    def kernel_name(self) -> str:
        return LIBRARY_PREFIX + self.name

    @property
    def version(self) -> str:
        """Each variant's name starts with it, so that rankings show it and a new version starts a new series."""
        return next(iter(self.kernel(self.adapter).variants)).partition("-")[0]

    @cached_property
    def adapter_digest(self) -> str:
        shared = [ADAPTERS / name for name in self.headers]
        if self._is_rust:
            shared += (ADAPTERS / rust.SHARED_FOLDER).iterdir()
        return digest_files(*(ADAPTERS / self.name).iterdir(), *shared)

    @cached_property
    def adapter(self) -> Bundle:
        paths = (ADAPTERS / self.name / name for name in (MANIFEST_FILE, SOURCE_FILE))
        own = {f"{self.kernel_name}/{path.name}": path.read_bytes() for path in paths if path.exists()}
        return Bundle(own | {name: (ADAPTERS / name).read_bytes() for name in self.headers})

    @property
    def obstacle(self) -> str | None:
        """Why this machine cannot build it."""
        if self.probes_x86 and host_target() is Target.X86_64 and platform.system() != "Linux":
            return "on x86-64 it is built only on Linux"
        if missing := [program for program in self.programs if not shutil.which(program)]:
            return f"it needs {' and '.join(missing)}"
        variants = self.kernel(self.adapter).variants.values()
        reasons = [self._why_not_built(variant, target) for variant in variants for target in variant.targets]
        return reasons[0] if all(reasons) else None

    def kernel(self, bundle: Bundle) -> Kernel:
        manifest = f"{self.kernel_name}/{MANIFEST_FILE}"
        return read_kernel(bundle, self.kernel_name, manifest, manifest)

    def build(self, work: BuildFolder) -> Bundle:
        """The adapter, with objects for every variant, field and target that it serves, or with why there are none."""
        objects, files = self.maker(work), dict(self.adapter.files)
        for recipe, target in served_by(self.kernel(self.adapter)):
            if reason := self._why_not_built(recipe.variant, target):
                files[recipe.absence_file(target)] = f"{reason}: with that, install {self.name} again".encode()
                continue
            for number, made in enumerate(objects(recipe, target)):
                files[f"{recipe.objects_folder(target)}/{number}.o"] = made
        return Bundle(files)

    def can_add_to(self, built: Bundle) -> bool:
        absent = ((recipe, target) for recipe, target in served_by(self.kernel(built)) if recipe.why_absent(target))
        return any(not self._why_not_built(recipe.variant, target) for recipe, target in absent)

    @property
    def _is_rust(self) -> bool:
        return self.maker is rust.rust_library

    def _why_not_built(self, variant: Variant, target: Target) -> str | None:
        if self.probes_x86 and target is Target.X86_64 and host_target() is not target:
            return "it needs an x86-64 CPU"
        return rust.why_not_built(variant, target) if self._is_rust else None


LIBRARIES = (
    Library("arkworks", rust.rust_library, ("cargo", "cc")),
    Library("blst", makers.blst, ("cargo",)),
    Library("cloudflare-bn256", makers.cloudflare_bn256, ("go",), headers=("go.h",)),
    Library("fiat-crypto", rust.rust_library, ("cargo",)),
    Library("gmp", gmp, ("cargo", "cc", "m4", "make"), probes_x86=True),
    Library("gnark-crypto", gnark_crypto, ("go",), headers=("go.h",)),
    Library("halo2curves", rust.rust_library, ("cargo", "cc")),
    Library("libsecp256k1", makers.libsecp256k1, ("cargo",)),
    Library("mcl", mcl, ("cargo", "c++"), probes_x86=True),
    Library("montgomery", makers.generated_wasm, ("node", "npm")),
    Library("openssl", openssl, ("cargo", "cc", "perl")),
    Library("plonky3", rust.rust_library, ("cargo", "cc")),
    Library("provekit", rust.rust_library, ("cargo", "cc")),
    Library("s2n-bignum", s2n_bignum, ("cargo",)),
    Library("wasmcurves", makers.generated_wasm, ("node", "npm")),
)


def library_named(name: str) -> Library:
    by_name = {library.name: library for library in LIBRARIES}
    if found := by_name.get(name.lower().removeprefix(LIBRARY_PREFIX)):
        return found
    raise unknown_name("library", name, by_name)
