"""The further operations in C: their declarations for `kernel.h`, and the calls that the harness's loops make."""

from collections.abc import Sequence

from montfleet_core.operations import Op


def parameters(op: Op, element: str, is_own: bool) -> str:
    """`element` is the type's name. A kernel's own is not yet complete, so it can have no arrays."""
    declared = []
    for name, width in zip("zxy", op.definition.widths, strict=True):
        if width:
            parameter = f"{element} *{name}" if is_own else f"{element} {name}" + f"[{width}]" * (width > 1)
            declared.append(parameter if name == "z" else f"const {parameter}")
    return ", ".join(declared)


def operation_macros(ops: Sequence[Op], has_own_element: bool) -> list[str]:
    """None for a kernel with no further operation, whose own functions may then have any of their names."""
    if not ops:
        return []
    declarations = (f"MF_CALLED void {op.entry}({parameters(op, 'element_t', has_own_element)});" for op in ops)
    return [f"#define MF_DECLARATIONS {' '.join(declarations)}", f"#define MF_OPERATIONS(f) {' '.join(map(_row, ops))}"]


def _row(op: Op) -> str:
    definition, widths = op.definition, op.definition.widths
    one_round = ", ".join(_call(Op(name), places) for name, places in definition.chain)
    numbers = op.number, widths.z, widths.x, widths.y or widths.x, definition.width
    return f"f({', '.join(map(str, numbers))}, {_call(op, 'zxy')}, ({one_round}))"


def _call(op: Op, places: str) -> str:
    given = [(place, width) for place, width in zip(places, op.definition.widths, strict=False) if width]
    pointers, is_in_place = [f"mf_{place}" for place, _ in given], places[0] == places[1]
    result = pointers[0]
    if is_in_place:
        pointers[0] = f"MF_INTO({result})"
    arguments = (
        f"MF_ARGUMENT({each})" if width == 1 else each for each, (_, width) in zip(pointers, given, strict=True)
    )
    return f"{op.entry}({', '.join(arguments)})" + f", MF_TAKE({result})" * is_in_place
