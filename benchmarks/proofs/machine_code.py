"""Copies of a build, each with one instruction changed."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from montfleet_agent.analysis.native.interpreter import NativeProgram
from montfleet_agent.analysis.proof.recording.calls import RecordedCall
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of
from montfleet_agent.analysis.wasm.opcodes import DIVISIONS, INTEGER_OPERATIONS
from montfleet_agent.build.builder import Build
from montfleet_core.targets import Target

_READS_A_CARRY = re.compile("adc|adox|sbb|sbc|set|cset|cinc")
_NOPS = {Target.X86_64: b"\x90", Target.AARCH64: bytes.fromhex("1f2003d5"), Target.ARMV7: bytes.fromhex("00f020e3")}


def mutants_of(build: Build, target: Target, count: int, seed: int = 1) -> Iterator[tuple[str, Build]]:
    """Half of the changes go to instructions that read a carry, whose faults are the rare ones."""
    subject, draw = Subject.of(build, target), random.Random(seed)
    program = program_of(subject)
    calls = (RecordedCall(subject, program, subject.call(each)) for each in subject.entry_points)
    paths = (path for call in calls for product in call.products for path in product)
    sites = sorted({node.position for path in paths for node in path.circuit.nodes if node.operands})
    if isinstance(program, NativeProgram):
        carries = [each for each in sites if _READS_A_CARRY.match(program.describe(each))]
        lengths = {each: program.instruction_at(each).encoding.length for each in sites}
        changes = [(each, _without_carry(build.image[each : each + lengths[each]], target)) for each in carries]
        changes = draw.sample(changes, min(len(changes), count // 2))
        for site in draw.choices(sites, k=count - len(changes)):
            changes.append((site, _with_a_bit_flipped(build.image[site : site + lengths[site]], draw)))
    else:
        sites = [each for each in sites if build.image[each] in INTEGER_OPERATIONS]
        changes = [(each, _alike_opcode(build.image[each], draw)) for each in draw.choices(sites, k=count)]
    for site, code in dict.fromkeys(changes):
        image = build.image[:site] + code + build.image[site + len(code) :]
        yield f"`{program.describe(site)}` at {site:#x} as {code.hex()}", replace(build, image=image)


def _without_carry(code: bytes, target: Target) -> bytes:
    """`adc` becomes `add`. Any other instruction is left out."""
    word = int.from_bytes(code, "little")
    if target is Target.X86_64 and len(code) == 3 and code[1] in (0x11, 0x13):
        return (word - 0x1000).to_bytes(3, "little")
    if target is Target.AARCH64 and word & 0x5FE0_FC00 == 0x1A00_0000:
        return (word ^ 0x1100_0000).to_bytes(4, "little")
    return _NOPS[target] * (len(code) // len(_NOPS[target]))


def _with_a_bit_flipped(code: bytes, draw: random.Random) -> bytes:
    return (int.from_bytes(code, "little") ^ 1 << draw.randrange(8 * len(code))).to_bytes(len(code), "little")


def _alike_opcode(code: int, draw: random.Random) -> bytes:
    """With the same types, so that the module stays valid."""

    def types(each: int) -> tuple[bool, int]:
        name, size = INTEGER_OPERATIONS[each]
        return name[:2] in ("eq", "ne", "lt", "gt", "le", "ge"), size

    others = INTEGER_OPERATIONS.keys() - DIVISIONS - {code}
    return bytes([draw.choice(sorted(each for each in others if types(each) == types(code)))])
