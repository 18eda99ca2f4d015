"""What each target's calling convention asks of a function. Registers go by Ghidra's names."""

from collections.abc import Mapping
from dataclasses import dataclass

from montfleet_core.targets import Target


@dataclass(frozen=True)
class Setting:
    """Processor state that a caller relies on."""

    what: str
    value: int  # Not the default, so that putting the default back does not pass for restoring it.
    mask: int  # The bits that control something. The rest are flags that any arithmetic may set.


@dataclass(frozen=True)
class Convention:
    language: str
    pointer_bytes: int
    arguments: tuple[str, ...]
    stack_pointer: str
    link_register: str | None  # None: the return address is on the stack.
    saved: tuple[str, ...]
    red_zone: int  # How far below the stack pointer a signal handler leaves data alone.
    settings: Mapping[str, Setting]


_LOW_HALVES = tuple(f"d{number}" for number in range(8, 16))

CONVENTIONS = {
    Target.X86_64: Convention(
        language="x86:LE:64:default",
        pointer_bytes=8,
        arguments=("RDI", "RSI", "RDX", "RCX"),
        stack_pointer="RSP",
        link_register=None,
        saved=("RBX", "RBP", "R12", "R13", "R14", "R15"),
        red_zone=128,
        settings={
            "MXCSR": Setting("the rounding mode, or another control bit of mxcsr,", 0x9F80, 0xFFC0),
            "FPUControlWord": Setting("the x87 control word", 0x027F, 0xFFFF),
            "DF": Setting("the direction flag", 0, 1),
        },
    ),
    Target.AARCH64: Convention(
        language="AARCH64:LE:64:v8A",
        pointer_bytes=8,
        arguments=("x0", "x1", "x2", "x3"),
        stack_pointer="sp",
        link_register="x30",
        saved=(*(f"x{number}" for number in range(19, 30)), *_LOW_HALVES),
        red_zone=0,
        settings={"fpcr": Setting("the rounding mode, or another bit of fpcr,", 0x0100_0000, 0xFFFF_FFFF)},
    ),
    Target.ARMV7: Convention(
        language="ARM:LE:32:v8",
        pointer_bytes=4,
        arguments=("r0", "r1", "r2", "r3"),
        stack_pointer="sp",
        link_register="lr",
        saved=(*(f"r{number}" for number in range(4, 12)), *_LOW_HALVES),
        red_zone=0,
        settings={"fpscr": Setting("the rounding mode, or another control bit of fpscr,", 0x0100_0000, 0x07F7_0000)},
    ),
}
