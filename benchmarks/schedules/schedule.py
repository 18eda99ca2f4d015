"""A function's x86-64 instructions in some order, and the changes to that order which keep its meaning."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import iced_x86 as x86

from montfleet_agent.build.builder import Build
from montfleet_core.errors import UserError

MOST_NOPS = 256
_FURTHEST_MOVE = 12
_ONLY_READS = x86.OpAccess.READ, x86.OpAccess.COND_READ


@dataclass(frozen=True, eq=False)
class Step:
    """An instruction, with the registers and flags that it uses. All memory counts as one register."""

    instruction: x86.Instruction
    reads: frozenset[str]
    writes: frozenset[str]

    @classmethod
    def of(cls, instruction: x86.Instruction) -> Self:
        info = x86.InstructionInfoFactory().info(instruction)
        uses = [(str(x86.RegisterExt.full_register(each.register)), each.access) for each in info.used_registers()]
        # Constants never change, and rsp keeps pushes and pops in order with the rest of the stack.
        if not (instruction.is_ip_rel_memory_operand or instruction.is_stack_instruction):
            uses += [("memory", each.access) for each in info.used_memory()]
        reads = {name for name, access in uses if access != x86.OpAccess.WRITE}
        writes = {name for name, access in uses if access not in _ONLY_READS}
        return cls(instruction, _flags(instruction.rflags_read) | reads, _flags(instruction.rflags_modified) | writes)

    def can_pass(self, other: Self) -> bool:
        return self.writes.isdisjoint(other.reads | other.writes) and self.reads.isdisjoint(other.writes)


def _flags(mask: int) -> frozenset[str]:
    return frozenset(f"flag {bit}" for bit in range(mask.bit_length()) if mask >> bit & 1)


Schedule = Sequence[Step]  # Without the `ret`.

NOP = Step.of(x86.Instruction.create(x86.Code.NOPD))


def schedule_of(build: Build, entry: str) -> Schedule:
    start, steps = build.entry_points[entry], []
    for instruction in x86.Decoder(64, build.image[start:], ip=start):
        if instruction.mnemonic == x86.Mnemonic.RET:
            break
        if instruction.flow_control != x86.FlowControl.NEXT:
            raise UserError(f"{entry} is not straight-line code: it has `{instruction}`")
        steps.append(NOP if instruction.mnemonic == x86.Mnemonic.NOP else Step.of(instruction))
    return steps


def changed(schedule: Schedule, draw: random.Random) -> Schedule:
    """With a nop more, a nop less, or one instruction moved."""
    steps = list(schedule)
    nops = [index for index, step in enumerate(steps) if step is NOP]
    change = draw.choice(["pad", "unpad", "move", "move", "move"])
    if change == "pad" and len(nops) < MOST_NOPS:
        steps.insert(draw.randrange(len(steps)), NOP)
    elif change == "unpad" and nops:
        del steps[draw.choice(nops)]
    else:
        for start in draw.choices(range(len(steps)), k=len(steps)):
            if places := _places_for(steps, start):
                steps.insert(draw.choice(places), steps.pop(start))
                break
    return steps


def _places_for(steps: Schedule, start: int) -> list[int]:
    places = []
    for direction in -1, 1:
        for place in range(start + direction, start + direction * _FURTHEST_MOVE, direction):
            if place not in range(len(steps)) or not steps[start].can_pass(steps[place]):
                break
            places.append(place)
    return places


def patched(build: Build, entry: str, schedule: Schedule) -> Build:
    """Far quicker than building it. The entry point must have room after it."""
    start, encoder = build.entry_points[entry], x86.Encoder(64)
    end = start
    for step in schedule:
        end += encoder.encode(step.instruction, end)
    return replace(build, image=build.image[:start] + encoder.take_buffer() + b"\xc3" + build.image[end + 1 :])
