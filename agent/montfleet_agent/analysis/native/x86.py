"""Reads x86-64 encodings, with iced."""

from collections.abc import Collection
from functools import cache
from types import ModuleType

import iced_x86 as iced

from montfleet_agent.analysis.native.encoding import Encoding
from montfleet_agent.analysis.stops import CannotFollow


def _names(constants: ModuleType) -> dict[int, str]:
    return {value: name for name, value in vars(constants).items() if name.isupper()}


_FEATURES, MNEMONICS, REGISTERS = map(_names, (iced.CpuidFeature, iced.Mnemonic, iced.Register))

_BASELINE = ("intel", "fpu", "x64", "cmov", "cx8", "mmx", "fxsr", "tsc", "cpuid", "clfsh", "multibytenop", "pause")
_HARMLESS_IF_MISSING = ("cet_ibt", "prefetchw")
_MANIFEST_NAMES = {"sse4_1": "sse4.1", "sse4_2": "sse4.2"} | {
    f"avx512_{name}": f"avx512{name}" for name in ("ifma", "vbmi", "vbmi2")
}
# What compilers take each feature to bring with it, and every CPU that has it does.
_IMPLIED = {
    "ssse3": ("sse3",),
    "sse4.1": ("ssse3",),
    "bmi2": ("bmi1", "lzcnt"),
    "avx": ("sse4.1", "sse4.2", "popcnt", "xsave"),
    "avx2": ("avx",),
    "fma": ("avx",),
    "avx512f": ("avx2", "fma", "f16c"),
    **dict.fromkeys(["avx512vl", "avx512dq", "avx512bw", "avx512cd", "avx512ifma"], ("avx512f",)),
    **dict.fromkeys(["avx512vbmi", "avx512vbmi2"], ("avx512bw",)),
}
_ALIGNED_MOVES = ("VMOVDQA", "VMOVAP", "VMOVNT")
_UNALIGNED_SSE = ("MOVDQU", "MOVUP", "LDDQU", "PCMPESTR", "PCMPISTR", "MASKMOVDQU")


def with_implied(features: Collection[str]) -> set[str]:
    direct = {implied for feature in features for implied in _IMPLIED.get(feature, ())}
    return {*features, *(with_implied(direct) if direct else ())}


def decode(code: bytes) -> iced.Instruction:
    instruction = iced.Decoder(64, code).decode()
    if instruction.is_invalid:
        raise CannotFollow("is not an instruction")
    return instruction


def disassemble(code: bytes, address: int) -> tuple[int, str]:
    """The first instruction's length, and its text as GNU's assembler takes it."""
    instruction = iced.Decoder(64, code, ip=address).decode()
    if instruction.is_invalid:
        return 1, f".byte {code[0]:02x}"
    return instruction.len, _formatter().format(instruction)


@cache
def _formatter() -> iced.Formatter:
    formatter = iced.Formatter(iced.FormatterSyntax.GAS)
    formatter.gas_show_mnemonic_size_suffix = formatter.space_after_operand_separator = True
    formatter.uppercase_hex = formatter.branch_leading_zeros = False
    return formatter


def encoding_of(instruction: iced.Instruction) -> Encoding:
    mnemonic = MNEMONICS[instruction.mnemonic]
    operands = [REGISTERS[instruction.op_register(index)] for index in range(instruction.op_count)]
    needs_address = instruction.is_vsib or mnemonic.startswith("PREFETCH")
    address = [REGISTERS[instruction.memory_base], REGISTERS[instruction.memory_index]] if needs_address else []
    return Encoding(
        length=instruction.len,
        feature=_feature_of(instruction, mnemonic),
        alignment=_alignment_of(instruction, mnemonic),
        address_registers=tuple(name for name in address if name not in ("NONE", "RIP")),
        is_gather=instruction.is_vsib,
        is_masked=instruction.has_op_mask or "MASKMOV" in mnemonic,
        x87_pushes=-instruction.fpu_stack_increment_info().increment,
        uses_mmx=False if mnemonic == "EMMS" else any(name.startswith("MM") for name in operands) or None,
        uses_upper_halves=False if mnemonic.startswith("VZERO") else _writes_upper_half(operands) or None,
    )


def _feature_of(instruction: iced.Instruction, mnemonic: str) -> str | None:
    if mnemonic == "TZCNT":  # Compilers emit it for any CPU, since an older one runs it as bsf.
        return None
    names = (_FEATURES[feature].lower() for feature in instruction.cpuid_features())
    beyond = [name for name in names if not name.startswith((*_BASELINE, *_HARMLESS_IF_MISSING))]
    # The last is the rarest, as avx512ifma is beside avx512vl.
    return next((_MANIFEST_NAMES.get(name, name) for name in reversed(beyond) if name not in ("sse", "sse2")), None)


def _alignment_of(instruction: iced.Instruction, mnemonic: str) -> int:
    size = iced.MemorySizeExt.size(instruction.memory_size)
    if instruction.encoding == iced.EncodingKind.LEGACY:
        return size if size == 16 and not mnemonic.startswith(_UNALIGNED_SSE) else 1
    return size if size and mnemonic.startswith(_ALIGNED_MOVES) else 1


def _writes_upper_half(operands: list[str]) -> bool:
    """Only the first 16 registers slow SSE code down."""
    return bool(operands) and operands[0][:3] in ("YMM", "ZMM") and int(operands[0][3:]) < 16
