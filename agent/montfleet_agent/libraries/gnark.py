"""Takes gnark-crypto's product, byte for byte, from the listing of Go's own assembler.

Through cgo a call would cost more than Go's users pay, and in a process of its own it could not be interleaved.
"""

import re

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.errors import UserError
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

_LOAD_GOROUTINE = bytes.fromhex("64 4c 8b 34 25 00 00 00 00")  # mov %fs:0, %r14
_LOAD_STAND_IN = "mov go_goroutine(%rip), %r14; xchg %ax, %ax"  # As long, and needs no thread-local storage.


def gnark_crypto(work: BuildFolder) -> Objects:
    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        curve, _, field = recipe.field.name.rpartition("-")
        package = f"github.com/consensys/gnark-crypto/ecc/{curve}/{field.replace('fq', 'fp')}"
        build = "env", "GOOS=linux", "GOARCH=amd64", "go", "build", f"-asmflags={package}=-S", package
        return [work.assemble(as_assembly(work.run(*build).stderr.decode(), package).encode(), target)]

    return objects


def as_assembly(listing: str, package: str) -> str:
    """The function `mul`, named `go_mul`. Its package's variables get that prefix too, and the adapter defines them."""
    found = re.search(rf"^{re.escape(package)}\.mul STEXT.*\n((?:\t.*\n)+)", listing, re.MULTILINE)
    body = found[1] if found else ""
    code = bytes.fromhex("".join(re.findall(r"^\t0x\w+((?: [0-9a-f]{2}\b)+)  ", body, re.MULTILINE)))
    if not code.startswith(_LOAD_GOROUTINE):
        raise UserError(f"this version of Go does not list {package}.mul as expected")

    pieces = {offset: f".byte {byte}" for offset, byte in enumerate(code)}

    def replace(start: int, length: int, text: str) -> None:
        pieces.update(dict.fromkeys(range(start, start + length), "") | {start: text})

    replace(0, len(_LOAD_GOROUTINE), _LOAD_STAND_IN)
    for offset, name, addend in re.findall(r"^\trel (\d+)\+4 t=R_PCREL \S+\.(\w+)\+(-?\d+)$", body, re.MULTILINE):
        replace(int(offset), 4, f".long go_{name} + ({addend}) - . - 4")
    # It calls out only to grow the stack, or on a CPU without ADX.
    for offset in re.findall(r"^\trel (\d+)\+4 t=R_CALL ", body, re.MULTILINE):
        replace(int(offset) - 1, 5, ".fill 5, 1, 0xcc")
    return "\n".join([".text", ".balign 32", ".globl go_mul", "go_mul:", *pieces.values(), ""])
