"""What to know before a kernel takes the place of an ordinary multiplication on 64-bit limbs."""

import math
from collections.abc import Iterator, Sequence

from montfleet_agent.recommend.choice import needs_wide_arithmetic
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.manifest import Reduction, Variant
from montfleet_core.suite.overlap import Overlap

USUAL_LIMB_BITS = 64


def caveats(variant: Variant, contract: Contract, rows: Sequence[BenchRow]) -> Iterator[str]:
    """The rows are its own, one for each device."""
    settings, layout = variant.settings, contract.layout
    if variant.reduction is Reduction.LAZY:
        yield f"It is lazy: results are below {bound(contract.output_limit, contract)}, and not fully reduced."
    if not contract.chains:
        yield "A result may be too large to be an operand: reduce it first."
    if forbidden := [each for each in Overlap if each not in settings.overlap]:
        yield f"It must not be called with {' or '.join(forbidden)}."
    if settings.element:
        yield "It has its own element type. Values must be packed and unpacked, which was not timed."
    if settings.lanes > 1:
        yield f"It works on {settings.lanes} independent values at once, in lanes. A batch's time assumes all are used."
    if layout.limb_bits != USUAL_LIMB_BITS:
        yield f"Its limbs have {layout.limb_bits} bits, not {USUAL_LIMB_BITS}."
    bits, usual_bits = layout.limb_bits * layout.limbs, _whole_limbs(layout.modulus.bit_length())
    if layout.is_plain:
        yield "It works on plain residues, not in Montgomery form: its R is 1."
    elif bits != usual_bits:
        yield f"Its R is 2^{bits}, not the usual 2^{usual_bits}, so its Montgomery form is not that of other libraries."
    if needs := [f"{', '.join(features)} on {target}" for target, features in settings.targets.items() if features]:
        yield f"It needs CPU features, and does not test for them: {'; '.join(needs)}."
    if needs_wide_arithmetic(variant):
        yield "A browser without wide arithmetic refuses its whole module. A site needs a second build to fall back on."
    yield _on_proof(rows)
    yield _on_constant_time(rows)
    if any(row.reentrant is False for row in rows):
        yield "It writes to static data, so two threads must not call it at once."
    yield from dict.fromkeys(f"On {row.device}, {row.warning}." for row in rows if row.warning)


def _on_proof(rows: Sequence[BenchRow]) -> str:
    if unproved := [row.device for row in rows if not row.proved]:
        return f"It is tested, but not proved, on {', '.join(unproved)}."
    return f"It is proved as built for {', '.join(row.device for row in rows)}. A proof covers that machine code alone."


def _on_constant_time(rows: Sequence[BenchRow]) -> str:
    if leaking := [row.device for row in rows if row.constant_time is False]:
        return f"Its time depends on its operands on {', '.join(leaking)}, so it is not for secrets."
    if unknown := [row.device for row in rows if row.constant_time is None]:
        return f"It was not shown to take constant time on {', '.join(unknown)}."
    return (
        f"As built for {', '.join(row.device for row in rows)}, no branch, address or division depends on an operand. "
        "Another compiler may add one, and so may a WASM engine's."
    )


def bound(limit: int, contract: Contract) -> str:
    """Exactly, and as a multiple of p if it is one."""
    modulus = contract.layout.modulus
    if limit == contract.layout.radix:
        return f"2^{limit.bit_length() - 1}" if contract.layout.is_plain else "R"
    if limit % modulus:
        return f"{limit:#x} (about {limit / modulus:.3g}p)"
    return "p" if limit == modulus else f"{limit // modulus}p"


def _whole_limbs(bits: int) -> int:
    return math.ceil(bits / USUAL_LIMB_BITS) * USUAL_LIMB_BITS
