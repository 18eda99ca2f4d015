"""The standard headers: musl's and libc++'s, as the pinned compiler ships them. Only `runtime.c` stands behind them."""

from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_core.targets import Target

ZIG_HOME = Path(str(resources.files("ziglang")))
C_HEADERS = ZIG_HOME / "lib/libc/include"
GIVEN_HEADERS = HARNESS_FOLDER / "include"

_FOR_TARGET = {
    Target.X86_64: "x86_64-linux-musl",
    Target.AARCH64: "aarch64-linux-musl",
    Target.ARMV7: "arm-linux-musl",
    Target.WASM32: "wasm-wasi-musl",
}
# Zig's copy of libc++ has no `__config_site`, and takes these in its place.
_LIBCPP_SETTINGS = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_MUSL_LIBC
    HAS_THREADS HAS_THREAD_API_PTHREAD HAS_MONOTONIC_CLOCK HAS_FILESYSTEM HAS_RANDOM_DEVICE HAS_LOCALIZATION
    HAS_UNICODE HAS_WIDE_CHARACTERS PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""


def c_header_flags(target: Target, compiler_headers: Path) -> list[str]:
    folders = GIVEN_HEADERS, compiler_headers, C_HEADERS / _FOR_TARGET[target], C_HEADERS / "generic-musl"
    return ["-nostdinc", *searching(folders)]


def cpp_header_flags(target: Target, compiler_headers: Path) -> list[str]:
    """Only the pinned compiler is new enough for these."""
    settings = (f"-D_LIBCPP_{setting}" for setting in _LIBCPP_SETTINGS.split())
    folders = ZIG_HOME / "lib/libcxx/include", ZIG_HOME / "lib/libcxxabi/include"
    return [*settings, "-D_GNU_SOURCE", *searching(folders), *c_header_flags(target, compiler_headers)]


def searching(folders: Iterable[Path]) -> list[str]:
    return [word for folder in folders for word in ("-isystem", str(folder))]
