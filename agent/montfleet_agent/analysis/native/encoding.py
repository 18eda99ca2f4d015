"""What an instruction's encoding says, and its p-code does not."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Encoding:
    length: int
    feature: str | None = None  # The one beyond the target's baseline that it needs.
    alignment: int = 1  # Of its operand in memory, or it faults.
    address_registers: tuple[str, ...] = ()  # Of a prefetch or a gather, whose p-code touches no memory.
    advanced_register: str | None = None  # It moves past what was transferred. Ghidra has that step wrong for some.
    is_avx512: bool = False
    is_gather: bool = False
    is_masked: bool = False  # It may leave some of its operand in memory alone.
    x87_pushes: int = 0
    uses_mmx: bool | None = None  # False: it ends their use.
    uses_upper_halves: bool | None = None  # Of the vector registers. False: it clears them.


_AARCH64_EXTENSIONS = re.compile(
    r"(?P<dotprod>[su]dot)|(?P<crypto>aes\w+|sha\w+|sm[34]\w+|eor3|bcax|rax1|xar)|(?P<crc>crc32\w+)"
    r"|(?P<rdm>sqrdml[as]h)|(?P<lse>(cas|swp|ld(add|clr|eor|set))\w*)|(?P<i8mm>\w+mmla)"
)
_ARM_REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr", "pc")
_ALIGNED_ADDRESS = re.compile(r"\[\w+[:@](\d+)\]")


def of_aarch64(word: int, text: str) -> Encoding:
    if word >> 25 & 0b1111 == 0b0010:
        return Encoding(4, feature="sve")
    extension = _AARCH64_EXTENSIONS.fullmatch(text.partition(" ")[0])
    return Encoding(4, feature=extension.lastgroup if extension else None)


def of_armv7(word: int, text: str) -> Encoding:
    is_transfer = word & 0xFF10_0000 == 0xF400_0000
    is_neon = is_transfer or word >> 25 == 0b1111001
    aligned = _ALIGNED_ADDRESS.search(text)
    return Encoding(
        length=4,
        feature="neon" if is_neon else None,
        alignment=int(aligned[1]) // 8 if aligned else 1,
        advanced_register=_ARM_REGISTERS[word >> 16 & 15] if is_transfer and word & 15 == 13 else None,
    )
