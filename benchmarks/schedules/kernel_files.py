"""Writes schedules as a kernel in assembly."""

import json
from collections.abc import Mapping
from copy import copy

import iced_x86 as x86

from benchmarks.schedules.schedule import Schedule
from montfleet_agent.build.builder import Build
from montfleet_agent.build.header import constants_of
from montfleet_core.suite.kernels import MANIFEST_FILE
from montfleet_core.targets import Target

_KEPT_KEYS = {"limb_bits", "limbs", "form", "square", "overlap", "input_bound", "textbook", "constants", "requires"}


def kernel_files(build: Build, schedules: Mapping[str, Schedule], room: int = 0) -> dict[str, bytes]:
    """The schedules are of this build's entry points. `room` bytes follow each."""
    return {MANIFEST_FILE: _manifest(build).encode(), "kernel.S": _assembly(build, schedules, room).encode()}


def _manifest(build: Build) -> str:
    settings = build.recipe.variant.settings
    keys = settings.model_dump(mode="json", include=_KEPT_KEYS, exclude_defaults=True)
    keys |= {"fields": build.recipe.field.name, "reduction": "branch-free"}
    keys |= {"targets": {Target.X86_64: settings.targets[Target.X86_64]}}
    lines: list[str] = []
    for key, value in sorted(keys.items(), key=lambda item: isinstance(item[1], dict)):
        if isinstance(value, dict):
            lines += "", f"[{key}]", *(f"{json.dumps(name)} = {json.dumps(each)}" for name, each in value.items())
        else:
            lines.append(f"{key} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def _assembly(build: Build, schedules: Mapping[str, Schedule], room: int) -> str:
    constants = _Constants(build)
    lines = ["// Written by `python -m benchmarks.schedules`.", '#include "kernel.h"', "", ".text"]
    for entry, schedule in schedules.items():
        lines += ".balign 64", f".globl {entry}", f"{entry}:"  # A schedule holds for one place in a cache line.
        lines += (f"  {constants.text_of(step.instruction)}" for step in schedule)
        lines += "  ret", *[f"  .skip {room}"] * bool(room), ""
    return "\n".join([*lines, ".section .rodata", ".balign 8", *constants.data.values(), ""])


class _Constants:
    """Those of kernel.h keep their names, so that a schedule can be tried on other fields."""

    def __init__(self, build: Build) -> None:
        self.data: dict[str, str] = {}
        self._image = build.image
        self._formatter = x86.Formatter(x86.FormatterSyntax.GAS)
        self._formatter.rip_relative_addresses = self._formatter.space_after_operand_separator = True
        layout = build.contract.layout
        given = {"MU": layout.negative_inverse & layout.limb_mask} | constants_of(build.recipe.variant, build.contract)
        self._numbers = {value: name for name, value in given.items() if isinstance(value, int)}
        lists = {name: value for name, value in reversed(given.items()) if isinstance(value, list)}
        self._limbs = {limb: (name, 8 * j) for name in lists for j, limb in enumerate(lists[name]) if type(limb) is int}

    def text_of(self, instruction: x86.Instruction) -> str:
        if instruction.code == x86.Code.MOV_R64_IMM64 and (name := self._numbers.get(instruction.immediate64)):
            return f"movabs $({name}), {self._formatter.format_register(instruction.op0_register)}"
        if not instruction.is_ip_rel_memory_operand:
            return self._formatter.format(instruction)
        start = instruction.ip_rel_memory_address
        value = int.from_bytes(self._image[start : start + 8], "little")
        name, offset = self._limbs.get(value, (hex(value), 0))
        self.data[name] = f".L{name.lower()}: .quad {name}"
        unplaced = copy(instruction)
        unplaced.memory_displacement = instruction.next_ip
        return self._formatter.format(unplaced).replace("(%rip)", f".L{name.lower()}+{offset}(%rip)")
