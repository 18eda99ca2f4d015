"""Makes a kernel of each outside product: the files as they ship, a manifest, and two calls."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import Field
from montfleet_core.suite.kernels import MANIFEST_FILE, RUST_FILE, SOURCE_FILE, Recipe, read_kernel

_C = """\
#include "kernel.h"
{declarations}
void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {{ {mul}(z, x, y{more}); }}
void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) {{ {sqr}(z, x{more}); }}
"""
_RUST = """\
use crate::montfleet::{{Limbs, LIMBS}};
#[allow(dead_code)]
#[path = "shipped.rs"]
mod shipped;
use shipped::fiat_{prime}_montgomery_domain_field_element as Element;

pub fn mont_mul(x: &Limbs, y: &Limbs) -> Limbs {{
    let mut z = Element([0; LIMBS]);
    shipped::fiat_{prime}_mul(&mut z, &Element(*x), &Element(*y));
    z.0
}}

pub fn mont_sqr(x: &Limbs) -> Limbs {{
    let mut z = Element([0; LIMBS]);
    shipped::fiat_{prime}_square(&mut z, &Element(*x));
    z.0
}}
"""
# What aws-lc's own headers would give.
_FIAT_PRELUDE = """\
#define OPENSSL_UNUSED __attribute__((unused))
#define value_barrier_u64(given) ({ limb_t hidden = given; __asm__("" : "+r"(hidden)); hidden; })
#define value_barrier_u32 value_barrier_u64
#include "shipped.h"
"""
_S2N_PREFIXES = "openssl/boringssl_prefix_symbols_asm.h"

_FIAT_TARGETS = {64: '["x86_64", "aarch64"]', 32: '["armv7", "wasm32"]'}
_FIAT_RUST_PRIMES = {
    "curve25519_scalar": "25519_scalar",
    "p224": "p224",
    "p256_scalar": "p256_scalar",
    "p434": "p434",
    "secp256k1_montgomery": "secp256k1_montgomery",
    "sm2": "sm2",
}
_S2N_PRIMES = {
    "p256": 2**256 - 2**224 + 2**192 + 2**96 - 1,
    "p256k1": 2**256 - 2**32 - 977,
    "p384": 2**384 - 2**128 - 2**96 + 2**32 - 1,
    "p521": 2**521 - 1,
    "sm2": 2**256 - 2**224 - 2**96 + 2**64 - 1,
}
_S2N_TARGETS = {"x86_att": '{ x86_64 = ["bmi2", "adx"] }', "arm": '{ aarch64 = ["neon"] }'}


@dataclass(frozen=True)
class Glued:
    name: str
    field: Field
    targets: str  # As a manifest gives them.
    files: Mapping[str, str]
    limb_bits: int = 64

    @property
    def recipe(self) -> Recipe:
        manifest = f"limb_bits = {self.limb_bits}\nsquare = true\ntargets = {self.targets}\ninclude = ['.']"
        files = {f"{self.name}/{name}": text.encode() for name, text in {**self.files, MANIFEST_FILE: manifest}.items()}
        path = f"{self.name}/{MANIFEST_FILE}"
        [recipe] = read_kernel(Bundle(files), self.name, path, path).recipes_on(self.field)
        return recipe


def blst_without_mulx(crate: Path, fields: Mapping[int, Field]) -> Iterator[Glued]:
    """The fields go by their bits. The library's adapter has its other products."""
    for bits, suffix in (256, "sparse_256"), (384, "384"):
        calls = _calls_to_assembly(f"mul_mont_{suffix}", f"sqr_mont_{suffix}", takes_modulus=True)
        shipped = (crate / f"blst/build/elf/mulq_mont_{bits}-x86_64.s").read_text()
        yield Glued("mulq", fields[bits], '["x86_64"]', {SOURCE_FILE: calls, "shipped.s": shipped})


def fiat_c(aws_lc: Path) -> Iterator[Glued]:
    for prime, bits in product(("p256", "p384"), _FIAT_TARGETS):
        shipped = (aws_lc / f"aws-lc/third_party/fiat/{prime}_{bits}.h").read_text()
        calls = _C.format(declarations=_FIAT_PRELUDE, mul=f"fiat_{prime}_mul", sqr=f"fiat_{prime}_square", more="")
        files = {SOURCE_FILE: calls, "shipped.h": shipped}
        yield Glued(f"c-{bits}", _fiat_field(prime, shipped), _FIAT_TARGETS[bits], files, bits)


def fiat_rust(crate: Path) -> Iterator[Glued]:
    """For the primes whose C no package carries."""
    for module, prime in _FIAT_RUST_PRIMES.items():
        shipped = (crate / f"src/{module}_64.rs").read_text()
        files = {RUST_FILE: _RUST.format(prime=prime), "shipped.rs": shipped}
        yield Glued("rust-64", _fiat_field(prime, shipped), '["x86_64"]', files)


def s2n_bignum(aws_lc: Path) -> Iterator[Glued]:
    home = aws_lc / "aws-lc/third_party/s2n-bignum/s2n-bignum-imported"
    headers = {path.name: path.read_text() for path in home.glob("include/_internal*")} | {_S2N_PREFIXES: ""}
    for (folder, targets), (prime, modulus) in product(_S2N_TARGETS.items(), _S2N_PRIMES.items()):
        for name, suffix in ("main", ""), ("alt", "_alt"):
            mul, sqr = (f"bignum_mont{op}_{prime}{suffix}" for op in ("mul", "sqr"))
            shipped = {path.name: path.read_text() for each in (mul, sqr) for path in home.glob(f"{folder}/*/{each}.S")}
            files = {SOURCE_FILE: _calls_to_assembly(mul, sqr, takes_modulus=False), **shipped, **headers}
            yield Glued(name, Field(prime, modulus), targets, files)


def _calls_to_assembly(mul: str, sqr: str, *, takes_modulus: bool) -> str:
    types, more = (", const limb_t *, limb_t", ", MODULUS, MU") if takes_modulus else ("", "")
    declarations = (
        f"void {mul}(limb_t *, const limb_t *, const limb_t *{types});\nvoid {sqr}(limb_t *, const limb_t *{types});"
    )
    return _C.format(declarations=declarations, mul=mul, sqr=sqr, more=more)


def _fiat_field(name: str, source: str) -> Field:
    [modulus] = re.findall(r" m = (0x[0-9a-f]+) \(from", source)
    return Field(name, int(modulus, 16))
