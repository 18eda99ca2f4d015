"""How a native build treats its caller: registers, processor state and the stack."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.memory import Region
from montfleet_agent.analysis.native.conventions import Convention
from montfleet_agent.analysis.native.encoding import Encoding
from montfleet_agent.analysis.stops import Misconduct
from montfleet_agent.analysis.taint import SECRET, UNKNOWN, Bytes


class Access(NamedTuple):
    address: int
    size: int
    is_store: bool


class Conduct:
    """Watches one call."""

    def __init__(
        self, convention: Convention, registers: Mapping[str, slice], features: Collection[str], stack: Region
    ) -> None:
        self._convention, self._registers, self._features, self._stack = convention, registers, features, stack
        self._x87_depth = 0
        self._is_in_mmx = False
        self._has_upper_halves = False
        self._in_red_zone: set[int] = set()  # Bytes that were stored below the stack pointer,
        self._pushed_over: dict[int, int] = {}  # and those that a push then took, with its position.

    def prepare(self, cells: Bytes) -> None:
        for number, name in enumerate(self._convention.saved):
            place = self._registers[name]
            cells[place] = [UNKNOWN | taint.saved_in(number)] * len(cells[place])
        for name, setting in self._convention.settings.items():
            place = self._registers[name]
            cells[place] = taint.known(setting.value, len(cells[place]))

    def before(self, encoding: Encoding) -> None:
        if encoding.feature and encoding.feature not in self._features:
            raise Misconduct(f"needs {encoding.feature}, which the manifest's `targets` does not ask for")
        self._x87_depth += encoding.x87_pushes
        if encoding.uses_mmx is not None:
            self._is_in_mmx = encoding.uses_mmx
        if encoding.uses_upper_halves is not None:
            self._has_upper_halves = encoding.uses_upper_halves

    def after(self, encoding: Encoding, accesses: Sequence[Access], position: int, old_top: int, new_top: int) -> None:
        """The tops are the stack pointer, before the instruction and after it."""
        lowest = min(access.address for access in accesses)
        if lowest % encoding.alignment:
            raise Misconduct(f"needs an address that is a multiple of {encoding.alignment}, which this need not be")
        for access in accesses:
            if self._stack.start <= access.address < self._stack.end:
                self._check_stack(access, position, min(old_top, new_top), is_push=new_top < old_top)

    def at_return(self, cells: Bytes) -> str:
        """Returns a warning, if there is one."""
        for number, name in enumerate(self._convention.saved):
            own = taint.saved_in(number)
            if any(not byte & own or byte & SECRET for byte in cells[self._registers[name]]):
                raise Misconduct(f"returns without restoring {name.lower()}")
        for name, setting in self._convention.settings.items():
            if _has_changed(cells[self._registers[name]], setting.value, setting.mask):
                raise Misconduct(f"returns with {setting.what} changed")
        if self._is_in_mmx:
            raise Misconduct("returns with the x87 registers in use by MMX: it needs emms")
        if self._x87_depth:
            raise Misconduct("returns with values left on the x87 stack")
        return "it returns without vzeroupper, which slows its caller's SSE code" if self._has_upper_halves else ""

    def _check_stack(self, access: Access, position: int, top: int, is_push: bool) -> None:
        depth, red_zone = top - access.address, self._convention.red_zone
        if depth > red_zone:
            limit = f"past the red zone of {red_zone}" if red_zone else "where a signal handler may overwrite it"
            raise Misconduct(f"keeps data {depth} bytes below the stack pointer, {limit}")
        touched = range(access.address, access.address + access.size)
        if access.is_store and is_push:
            self._pushed_over.update((byte, position) for byte in touched if byte in self._in_red_zone)
        elif access.is_store and depth > 0:
            self._in_red_zone.update(touched)
            for byte in touched if self._pushed_over else ():
                self._pushed_over.pop(byte, None)
        elif depth > 0 and (lost := self._pushed_over.keys() & touched):
            overwritten = Misconduct("overwrites data in the red zone, which is read afterwards")
            overwritten.position = self._pushed_over[min(lost)]
            raise overwritten


def _has_changed(register: Bytes, value: int, mask: int) -> bool:
    """As far as is known: flags that arithmetic sets can make a byte unknown."""
    old, masks = taint.known(value, len(register)), taint.known(mask, len(register))
    return any(now < UNKNOWN and (now ^ was) & bits for now, was, bits in zip(register, old, masks, strict=True))
