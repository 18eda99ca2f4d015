"""Applies a build to the gate's operands: through each entry point, aliasing, order and lane."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import TypeVar

from montfleet_agent.build.builder import Build
from montfleet_agent.devices.device import Device
from montfleet_agent.gate.inputs import Row
from montfleet_agent.gate.oracle import Wrong, counterexample, first_flaw, hint_at_form
from montfleet_agent.gate.sheet import Sheet, shared_sheet
from montfleet_agent.harness.protocol import Aliasing, Block, Fault, Kind, Launch, Placement, Plan, Slice
from montfleet_core.operations import Op
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.overlap import allows

CPU_SECONDS = 5
BATCH_POSITIONS = 4  # A batch may hide lanes of its own, so each row is tried at this many places in it.
CALLS_PER_PLAN = 16  # Bounds the memory that a kernel with many lanes takes.

SheetSource = Callable[[Layout, int, Op], Sheet]
_Operand = TypeVar("_Operand", int, bytes)

_TWO_OPERANDS = {Aliasing.DISTINCT: "z, x, y", Aliasing.Z_IS_X: "x, x, y", Aliasing.Z_IS_Y: "y, x, y"}
_ONE_OPERAND = {Aliasing.Y_IS_X: "z, x, x", Aliasing.ALL_ALIASED: "x, x, x"}
_MEMORY_FAULTS = {Fault.STRAY_WRITE: "writes outside its result", Fault.OPERAND_CHANGED: "changes an operand"}


@dataclass(frozen=True)
class _Call:
    """One pass over a sheet. It starts at row `start` and wraps round, which moves each row to another lane."""

    op: Op
    kind: Kind
    aliasing: Aliasing
    sheet: Sheet
    start: int
    is_swapped: bool

    def in_order(self, x: _Operand, y: _Operand) -> tuple[_Operand, _Operand]:
        return (y, x) if self.is_swapped else (x, y)

    def block(self) -> Block:
        x, y = self.in_order(self._rotated(self.sheet.x, self.start), self._rotated(self.sheet.y, self.start))
        return Block(self.kind, self.op, len(self.sheet.rows), x, y, bytes(len(x)), self.aliasing)

    def results(self, block: Block) -> bytes:
        """In the sheet's order."""
        return self._rotated(block.z, -self.start)

    def _rotated(self, column: bytes, rows: int) -> bytes:
        cut = rows * len(column) // len(self.sheet.rows)
        return column[cut:] + column[:cut]

    def __str__(self) -> str:
        arguments = ", ".join(_arguments(self.op, self.aliasing))
        if self.kind is Kind.APPLY_BATCH:
            return f"mont_{self.op}_batch({arguments}, count)"
        return f"mont_{self.op}({arguments})"


def _arguments(op: Op, aliasing: Aliasing) -> list[str]:
    return (_TWO_OPERANDS | _ONE_OPERAND)[aliasing].split(", ")[: 3 if op.definition.widths.y else 2]


def run_gate(device: Device, build: Build, sheets: SheetSource = shared_sheet) -> None:
    """Raises Wrong or Crash."""
    contract, accepted = build.contract, set[tuple[Sheet, bytes]]()
    for call, block in _answers(device, build, list(_calls(build, sheets))):
        results = call.results(block)
        # Most columns equal the answers, or a column that was just checked, byte for byte.
        if results != call.sheet.z and (call.sheet, results) not in accepted:
            _check_results(contract, call, results)
            accepted.add((call.sheet, results))
        if block.fault:
            reason = _MEMORY_FAULTS.get(block.fault, "overwrites the harness's memory")
            raise _wrong(reason, contract, call, results, (block.fault_row + call.start) % block.rows)


def run_operands(device: Device, family: str, x: int, y: int, build: Build) -> None:
    """The gate, on one pair alone. Raises Wrong or Crash."""

    def one_row(layout: Layout, _: int, op: Op) -> Sheet:
        return Sheet.of(layout, [Row(family, x, y if op.definition.widths.y else x)], op)

    run_gate(device, build, one_row)


def _calls(build: Build, sheets: SheetSource) -> Iterator[_Call]:
    settings, contract = build.recipe.variant.settings, build.contract
    pairs, squares = (sheets(contract.layout, contract.input_limit, op) for op in (Op.MUL, Op.SQR))
    uses = [(Op.MUL, pairs, [*_TWO_OPERANDS]), (Op.MUL, squares, [*_ONE_OPERAND, Aliasing.DISTINCT])]
    if settings.square:
        uses.append((Op.SQR, squares, [*_ONE_OPERAND]))
    for op in build.recipe.further_ops:
        uses += _uses_of(sheets(contract.layout, contract.input_limit, op))
    for kind in (Kind.APPLY, Kind.APPLY_BATCH) if settings.batch else (Kind.APPLY,):
        for op, sheet, possible in uses:
            if kind is Kind.APPLY_BATCH and not op.is_product:
                continue
            allowed = [each for each in possible if allows(settings.overlap, _arguments(op, each))]
            aliasings = allowed or [Aliasing.DISTINCT]
            orders = 2 if sheet is pairs else 1
            passes = max(len(aliasings), orders * build.lanes, BATCH_POSITIONS if kind is Kind.APPLY_BATCH else 0)
            for start, aliasing in zip(range(passes), cycle(aliasings)):
                yield _Call(op, kind, aliasing, sheet, start, is_swapped=start // build.lanes % orders == 1)


def _uses_of(sheet: Sheet) -> Iterator[tuple[Op, Sheet, list[Aliasing]]]:
    """Of a further operation. Arguments may be the same only if they are equally wide."""
    z, x, y = sheet.op.definition.widths
    with_x_alone = [Aliasing.Y_IS_X, *[Aliasing.ALL_ALIASED] * (z == x)]
    if not y:
        yield sheet.op, sheet, with_x_alone
        return
    yield sheet.op, sheet, [Aliasing.DISTINCT, *[Aliasing.Z_IS_X] * (z == x), *[Aliasing.Z_IS_Y] * (z == y)]
    if x == y:
        yield sheet.op, sheet.with_x_for_y, with_x_alone


def _answers(device: Device, build: Build, calls: list[_Call]) -> Iterator[tuple[_Call, Block]]:
    seconds = CPU_SECONDS * max(1, build.contract.layout.limbs // 8)
    for first in range(0, len(calls), CALLS_PER_PLAN):
        some = calls[first : first + CALLS_PER_PLAN]
        launch = Launch([Placement(0)], [Slice(index) for index in range(len(some))])
        answer = device.run(Plan([build.image], [(0, call.block()) for call in some], [launch], seconds))
        yield from zip(some, answer.blocks, strict=True)


def _check_results(contract: Contract, call: _Call, results: bytes) -> None:
    returned, width = contract.layout.for_arguments_of(call.op).decode(results), call.op.definition.widths.z
    for row, (limbs, expected) in enumerate(zip(returned, call.sheet.answers, strict=True)):
        if reason := first_flaw(contract, limbs, expected, width):
            reason += hint_at_form(contract.layout, call.sheet.rows, returned) if call.op.is_product else ""
            raise _wrong(reason, contract, call, results, row)


def _wrong(reason: str, contract: Contract, call: _Call, results: bytes, row: int) -> Wrong:
    family, *operands = call.sheet.rows[row]
    x, y = call.in_order(*operands)
    layout, op = contract.layout, call.op
    limbs, width = layout.for_arguments_of(op).decode(results)[row], op.definition.widths.z
    example = counterexample(layout, op, str(call), family, x, y, call.sheet.answers[row], limbs, width)
    return Wrong(f"{call} {reason}", example)
