"""Writes the part of `kernel.h` that depends on the field and the variant."""

from collections.abc import Sequence

from montfleet_agent.build.signatures import operation_macros
from montfleet_core.suite.contract import Constant, Contract
from montfleet_core.suite.manifest import Reduction, Variant
from montfleet_core.suite.overlap import Overlap, squares_need_a_copy

HEADER_NAME = "montfleet_build.h"


def constants_of(variant: Variant, contract: Contract) -> dict[str, Constant]:
    """What a kernel is given, in any language."""
    layout, settings = contract.layout, variant.settings
    given: dict[str, Constant] = {
        "LIMB_BITS": layout.limb_bits,
        "LIMBS": layout.limbs,
        "LANES": settings.lanes,
        "MODULUS_BITS": layout.modulus.bit_length(),
        "MODULUS": layout.split(layout.modulus),
        "FORM_PLAIN": layout.is_plain,
        "REDUCTION_LAZY": variant.reduction is Reduction.LAZY,
        "REDUCTION_BRANCHING": variant.reduction is Reduction.BRANCHING,
        "REDUCTION_BRANCH_FREE": variant.reduction is Reduction.BRANCH_FREE,
        "MF_OWN_SQUARE": settings.square,
        "MF_OWN_BATCH": settings.batch,
        "MF_OWN_ELEMENT": settings.element,
        "MF_OVERLAP": sum(1 << bit for bit, each in enumerate(Overlap) if each in settings.overlap),
        "MF_WORKS_IN_PLACE": Overlap.Z_X in settings.overlap,
        "MF_SQUARES_BY_COPY": squares_need_a_copy(settings.overlap),
        "MF_LARGEST_RESULT": layout.split(contract.output_limit - 1),
    }
    if settings.further_ops(layout.modulus):
        given["FP2_NONRESIDUE"] = layout.nonresidue
    return given | dict(contract.constants)


def generate_header(variant: Variant, contract: Contract) -> str:
    layout = contract.layout
    lines = [
        f"typedef uint{layout.word_bits}_t limb_t;",
        f"#define LIMB_MASK UINT{layout.word_bits}_C({layout.limb_mask:#x})",
        f"#define MU UINT{layout.word_bits}_C({layout.negative_inverse & layout.limb_mask:#x})",
        *(_declare(name, value) for name, value in constants_of(variant, contract).items()),
        *operation_macros(variant.settings.further_ops(layout.modulus), variant.settings.element),
    ]
    return "\n".join(lines) + "\n"


def generate_assembly_header(variant: Variant, contract: Contract) -> str:
    """Macros alone. A list is its items with commas between, to follow `.quad` or `.long`."""
    layout = contract.layout
    values: dict[str, Constant] = {"LIMB_MASK": layout.limb_mask, "MU": layout.negative_inverse & layout.limb_mask}
    values |= constants_of(variant, contract)
    return "".join(f"#define {name} {_bare(value)}\n" for name, value in values.items())


def _bare(value: Constant) -> str:
    return f"{value:d}" if isinstance(value, int) else ", ".join(map(_bare, value))


def _declare(name: str, value: Constant) -> str:
    if isinstance(value, int):
        number = f"{value:#x}u" if value >= 2**63 else f"{value:d}"
        return f"#define {name} {f'({number})' if value < 0 else number}"
    shape = f"[{len(value)}]"
    if rows := [row for row in value if isinstance(row, list)]:
        shape += f"[{max(map(len, rows))}]"
    return f"__attribute__((unused)) static const limb_t {name}{shape} = {_braces(value)};"


def _braces(items: Sequence[int | Sequence[int]]) -> str:
    return "{" + ", ".join(hex(item) if isinstance(item, int) else _braces(item) for item in items) + "}"
