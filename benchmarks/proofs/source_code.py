"""Copies of a kernel's C source, each with one carry wrong."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.proofs import unrolled
from benchmarks.proofs.unrolled import Fault, Slip, body_of, source_of
from montfleet_agent.build.builder import Build, Builder
from montfleet_core.operations import Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import MANIFEST_FILE, SOURCE_FILE, Suite, read_kernel
from montfleet_core.targets import Target

FIPS = "fips"
_METHODS = {"comba": unrolled.comba, "cios": unrolled.cios, "sos": unrolled.sos}
_SHARES = {Slip.LOST_RIPPLE: 4, Slip.CARRY_BY_COMPARE: 1, Slip.DROPPED_CARRY: 1}
# These number the calls of `add_pair` as the loops unroll, and make one of them lose its ripple.
_FIPS_EDITS = {
    r"(add_\w+\()sum_t": r"\1int *site, sum_t",
    r"(add_\w+\()(&?sum,)": r"\1site, \2",
    r"sum_t previous =": r"int count = squares == SQUARES ? 0 : SITE + 1, *site = &count;\n\g<0>",
    r"const (limb_t top = .*)": r"\1\nif ((*site)++ == SITE) top = sum->top + (sum->middle + high < high);",
}


@dataclass(frozen=True)
class Original:
    method: str  # The suite's own `fips`, or one that is written out here.
    op: Op
    field: str
    limb_bits: int = 64

    @property
    def squares(self) -> bool:
        return self.op is Op.SQR

    def limbs_in(self, suite: Suite) -> int:
        return -(-suite.fields[self.field].modulus.bit_length() // self.limb_bits)

    def __str__(self) -> str:
        return f"{self.method} w{self.limb_bits} {self.op} {self.field}"


def mutants_of(
    original: Original, suite: Suite, builder: Builder, target: Target, count: int
) -> Iterator[tuple[str, Build]]:
    """A change that leaves the machine code as it was is no mutant."""
    seen = {build_of(original, None, suite, builder, target).hash}
    for fault in _faults(original, suite):
        build = build_of(original, fault, suite, builder, target)
        if build.hash not in seen:
            seen.add(build.hash)
            yield f"{fault.slip.name.lower()} at site {fault.site}", build
        if len(seen) > count:
            return


def build_of(original: Original, fault: Fault | None, suite: Suite, builder: Builder, target: Target) -> Build:
    write = _fips_source if original.method == FIPS else _unrolled_source
    manifest = f'limb_bits = {original.limb_bits}\nreduction = "branch-free"\nsquare = {str(original.squares).lower()}'
    path, source = f"mutant/{MANIFEST_FILE}", write(original, fault, suite)
    files = {**suite.bundle.files, path: manifest.encode(), f"mutant/{SOURCE_FILE}": source.encode()}
    [recipe] = read_kernel(Bundle(files), "mutant", path, path).recipes_on(suite.fields[original.field])
    assert isinstance(recipe.contract, Contract)
    return builder.kernel(recipe, recipe.contract, target)


def _faults(original: Original, suite: Suite) -> list[Fault]:
    """In a random order, in which lost ripples tend to come first."""
    draw, n = random.Random(str(original)), original.limbs_in(suite)
    if original.method == FIPS:
        count = _fips_sites(original, n)
        return [Fault(site, Slip.LOST_RIPPLE) for site in draw.sample(range(count), count)]
    sites = body_of(_METHODS[original.method], n, squares=original.squares).takes_a_carry
    faults = [
        Fault(site, slip)
        for site, takes_a_carry in enumerate(sites)
        for slip in Slip
        if takes_a_carry or slip is Slip.DROPPED_CARRY
    ]
    return sorted(faults, key=lambda fault: draw.expovariate(_SHARES[fault.slip]))


def _unrolled_source(original: Original, fault: Fault | None, suite: Suite) -> str:
    write = partial(body_of, _METHODS[original.method], original.limbs_in(suite))
    body = write(squares=original.squares, fault=fault)
    return source_of(write(squares=False), body) if original.squares else source_of(body)


def _fips_sites(original: Original, n: int) -> int:
    """One for each product, and one for each column's carries. A square also doubles each column."""
    columns = 2 * n - 1
    return n * (n + 1) // 2 + n**2 + 2 * columns if original.squares else 2 * n**2 + columns


def _fips_source(original: Original, fault: Fault | None, suite: Suite) -> str:
    source = suite.bundle.files[f"{FIPS}/{SOURCE_FILE}"].decode()
    for pattern, replacement in _FIPS_EDITS.items():
        source, edits = re.subn(pattern, replacement, source)
        assert edits, f"{FIPS} no longer has {pattern}"
    site = fault.site if fault else _fips_sites(original, original.limbs_in(suite))
    return f"#define SITE {site}\n#define SQUARES {original.squares:d}\n{source}"
