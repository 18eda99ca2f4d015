"""Writes all that a package's entry points reach as one assembly file, which C can call.

Symbols are numbered in the order that they are reached, so no name, path or line number has a say in the result.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from montfleet_agent.build.packages.go.symbols import IN_REGISTERS, Listing, Name, Relocation, Symbol, as_assembly
from montfleet_agent.build.toolchain import BuildError
from montfleet_core.operations import Op

MAX_BYTES = 4 * 2**20

_RUNTIME = Path(__file__).with_name("runtime.s")
_STAND_INS = {f"runtime.{name}": f"go_{name}" for name in ("memmove", "memequal", "memclrNoHeapPointers")}
_POINTERS = {op.entry.title().replace("_", ""): 2 + bool(op.definition.widths.y) for op in Op}
_ARGUMENTS = _POINTERS | {f"{function}Batch": count + 1 for function, count in _POINTERS.items()}


def entry_points(listing: Listing, import_path: str) -> dict[str, Name]:
    """By their names in Go, which are those in C in another spelling: `MontMulBatch` is `mont_mul_batch`."""
    folder, slash, last = import_path.rpartition("/")
    pattern = re.compile(re.escape(f"{folder}{slash}{last.replace('.', '%2e')}.") + r"(Mont[A-Z][A-Za-z0-9]*)")
    matches = ((pattern.fullmatch(name.text), name) for name in sorted(listing.names))
    found = {match[1]: name for match, name in matches if match and name.convention == IN_REGISTERS}
    if "MontMul" not in found:
        raise BuildError("does not link: the package has no func MontMul(z, x, y *Element)", "", is_repeatable=True)
    for function, count in _ARGUMENTS.items():
        if function in found and listing[found[function]].argument_bytes != 8 * count:
            reason = f"does not link: {function} must take {count} arguments, pointers or a count, as in C"
            raise BuildError(reason, "", is_repeatable=True)
    return found


def link(entries: Mapping[str, Name], find: Callable[[Name], Symbol | None]) -> str:
    """What `find` does not give is the runtime's or the standard library's, and a trap stands for it."""
    labels: dict[Name, str] = {}
    reached: list[Symbol] = []

    def label_of(name: Name) -> str:
        if name.text in _STAND_INS and name.convention == IN_REGISTERS:
            return _STAND_INS[name.text]
        if name not in labels:
            symbol = find(name)
            labels[name] = f"go_{len(reached)}" if symbol else "go_trap"
            reached.extend([symbol] if symbol else [])
        return labels[name]

    def target_of(relocation: Relocation) -> str:
        return label_of(relocation.target)

    parts, size = [_RUNTIME.read_text()], 0
    for function, name in entries.items():
        parts.append(f"ENTRY_POINT {re.sub('(?<=.)(?=[A-Z])', '_', function).lower()}, {label_of(name)}\n")
    for symbol in reached:  # It grows meanwhile.
        if (size := size + symbol.size) > MAX_BYTES:
            raise BuildError(f"its code and data are over {MAX_BYTES >> 20} MiB", "", is_repeatable=True)
        parts.append(as_assembly(symbol, labels[symbol.name], target_of))
    return "".join(parts)
