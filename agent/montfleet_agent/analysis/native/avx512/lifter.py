"""Gives each AVX-512 instruction one step of its own name, between those that fetch and put away its operands.

That step takes what the masked lanes keep, the mask, and then the sources. If nothing gives its name a meaning, its
result is an unknown that depends on all of those.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import iced_x86 as iced

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.native import x86
from montfleet_agent.analysis.native.avx512.moves import COPIES, EVERY_LANE
from montfleet_agent.analysis.native.lifter import TEMPORARIES_START, Instruction, Lifter, Operand, Step
from montfleet_core.targets import Target

_NO_CELLS = slice(0, 0)
_FLAGS = "CF", "PF", "AF", "ZF", "SF", "OF"
_READS = iced.OpAccess.READ, iced.OpAccess.READ_WRITE
_BROADCASTS = {2: "vpbroadcastw", 4: "vpbroadcastd", 8: "vpbroadcastq"}
_COPY = "vmovdqa64"
_BLENDS = {"vpblendmd": "vmovdqa32", "vpblendmq": _COPY}  # Each is a masked copy.


class X86Lifter(Lifter):
    def __init__(self) -> None:
        super().__init__(Target.X86_64)
        self._formatter = iced.Formatter(iced.FormatterSyntax.INTEL)
        self._formatter.space_after_operand_separator = True
        self._formatter.hex_prefix, self._formatter.hex_suffix = "0x", ""

    def text(self, code: bytes, address: int) -> str:
        decoded = iced.Decoder(64, code, ip=address).decode()
        return self._formatter.format(decoded).lower() if _is_avx512(decoded) else super().text(code, address)

    def lift(self, code: bytes, address: int) -> Instruction:
        decoded = iced.Decoder(64, code, ip=address).decode()
        if known := self._by_bytes.get(code[: decoded.len]):
            return known
        if not _is_avx512(decoded):
            return super().lift(code, address)
        translation, encoding, text = (
            _Translation(decoded, self.registers),
            x86.encoding_of(decoded),
            self.text(code, address),
        )
        return Instruction(
            # The lowest address that a masked instruction touches need not be its own.
            encoding=replace(encoding, is_avx512=True, alignment=1 if encoding.is_masked else encoding.alignment),
            steps=translation.steps,
            temporary_bytes=translation.temporary_bytes,
            divides=re.match(r"\w*(div|sqrt)", text) is not None,
            may_jump=False,
            is_vector=True,
            text=text,
            depends_on_address=decoded.is_ip_rel_memory_operand,
        )


@cache
def x86_lifter() -> X86Lifter:
    return X86Lifter()


def _is_avx512(decoded: iced.Instruction) -> bool:
    """Those that work on masks alone are encoded as AVX's are."""
    if decoded.encoding == iced.EncodingKind.VEX:
        return x86.MNEMONICS[decoded.mnemonic].startswith("K")
    return decoded.encoding == iced.EncodingKind.EVEX


class _Translation:
    def __init__(self, decoded: iced.Instruction, registers: Mapping[str, slice]) -> None:
        self.steps: list[Step] = []
        self.temporary_bytes = 0
        self._decoded, self._registers = decoded, registers
        self._name = x86.MNEMONICS[decoded.mnemonic].lower()
        self._mask: Operand = self._cells(decoded.op_mask) if decoded.has_op_mask else EVERY_LANE
        self._memory_bytes = iced.MemorySizeExt.size(decoded.memory_size)
        self._stores = decoded.op0_kind == iced.OpKind.MEMORY
        if not self._can_be_followed():
            self.steps.append(Step("UNKNOWN", _NO_CELLS, ()))
            return
        first_access = self._first_access_if_unmasked()
        sources = [self._source(index) for index in range(0 if first_access in _READS else 1, decoded.op_count)]
        if decoded.rflags_modified:
            self.steps += (Step("OPAQUE", registers[flag], tuple(sources)) for flag in _FLAGS)
        if self._stores:
            self._store(sources)
        elif first_access != iced.OpAccess.READ:
            self._write_register(sources)

    def _can_be_followed(self) -> bool:
        decoded = self._decoded
        parts = set(filter(None, (decoded.memory_base, decoded.memory_index))) - {iced.Register.RIP}
        if decoded.has_segment_prefix or not all(map(iced.RegisterExt.is_gpr64, parts)):
            return False
        return not (self._stores and decoded.has_op_mask) or self._name in COPIES

    def _first_access_if_unmasked(self) -> int:
        unmasked = self._decoded.copy()
        unmasked.op_mask, unmasked.zeroing_masking = iced.Register.NONE, False
        return iced.InstructionInfoFactory().info(unmasked).op0_access

    def _source(self, index: int) -> Operand:
        kind = self._decoded.op_kind(index)
        if kind == iced.OpKind.REGISTER:
            return self._cells(self._decoded.op_register(index))
        return self._loaded() if kind == iced.OpKind.MEMORY else [self._decoded.immediate8]

    def _loaded(self) -> slice:
        decoded, size = self._decoded, self._memory_bytes
        if decoded.has_op_mask and self._name in COPIES:
            return self._step("LOAD_LANES", size, self._address(), self._mask, [COPIES[self._name]])
        loaded = self._step("LOAD", size, self._address())
        if not decoded.is_broadcast:
            return loaded
        width = max(iced.RegisterExt.size(decoded.op_register(index)) for index in range(decoded.op_count))
        return self._step(_BROADCASTS[size], width, [0] * width, EVERY_LANE, loaded)

    def _address(self) -> Operand:
        decoded = self._decoded
        address: Operand = taint.known(decoded.memory_displacement, 8)  # It is whole already, if relative to rip.
        if decoded.memory_index:
            scale = taint.known(decoded.memory_index_scale, 8)
            address = self._step(
                "INT_ADD", 8, self._step("INT_MULT", 8, self._cells(decoded.memory_index), scale), address
            )
        if decoded.memory_base and not decoded.is_ip_rel_memory_operand:
            address = self._step("INT_ADD", 8, self._cells(decoded.memory_base), address)
        return address

    def _store(self, sources: list[Operand]) -> None:
        size = self._memory_bytes
        data = self._step(self._name, size, [0] * size, EVERY_LANE, *sources)
        if self._decoded.has_op_mask:
            self.steps.append(Step("STORE_LANES", _NO_CELLS, (self._address(), self._mask, [COPIES[self._name]], data)))
        else:
            self.steps.append(Step("STORE", _NO_CELLS, (self._address(), data)))

    def _write_register(self, sources: list[Operand]) -> None:
        """Whatever lies above the result is cleared."""
        decoded, name = self._decoded, self._name
        register, size = decoded.op0_register, iced.RegisterExt.size(decoded.op0_register)
        merges = decoded.has_op_mask and decoded.merging_masking and not iced.RegisterExt.is_k(register)
        kept: Operand = self._cells(register) if merges else [0] * size
        if name in _BLENDS:
            name, kept, sources = _BLENDS[name], sources[0] if merges else kept, sources[1:]
        elif not decoded.has_op_mask and (byte := _constant_byte(name, sources)) is not None:
            name, sources = _COPY, [[byte] * size]
        result = self._step(name, size, kept, self._mask, *sources)
        self.steps.append(Step("INT_ZEXT", self._cells(iced.RegisterExt.full_register(register)), (result,)))

    def _cells(self, register: int) -> slice:
        return self._registers[x86.REGISTERS[register]]

    def _step(self, operation: str, size: int, *inputs: Operand) -> slice:
        start = TEMPORARIES_START + self.temporary_bytes
        self.temporary_bytes += size
        self.steps.append(Step(operation, slice(start, start + size), inputs))
        return self.steps[-1].output


def _constant_byte(name: str, sources: list[Operand]) -> int | None:
    """Compilers make zeros and ones from whatever a register held."""
    if "xor" in name and sources[0] == sources[1]:
        return 0
    return 0xFF if name.startswith("vpternlog") and sources[-1] == [0xFF] else None
