"""The instruction sets that kernels are built for, and the CPU features that a manifest may ask for."""

from enum import StrEnum


class Target(StrEnum):
    X86_64 = "x86_64"
    AARCH64 = "aarch64"
    ARMV7 = "armv7"
    WASM32 = "wasm32"


# Relaxed SIMD lets an engine round the product of a multiply-add. This feature says that it does not.
FUSED_MADD = "fused-madd"
# 128-bit products, sums and differences. Browsers keep it behind a flag.
WIDE_ARITHMETIC = "wide-arithmetic"

FEATURES: dict[Target, tuple[str, ...]] = {
    Target.X86_64: (
        *("sse2", "ssse3", "sse4.1", "bmi2", "adx", "avx2", "fma"),
        *("avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512cd", "avx512ifma", "avx512vbmi", "avx512vbmi2"),
    ),
    Target.AARCH64: ("neon",),
    Target.ARMV7: ("neon",),
    Target.WASM32: ("simd128", "relaxed-simd", FUSED_MADD, WIDE_ARITHMETIC),
}
