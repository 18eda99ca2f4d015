"""A sheet: the gate's operands with their answers, encoded once for all the builds that share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from threading import Lock
from typing import Self

from montfleet_agent.gate.inputs import Row, operands
from montfleet_core.operations import Op
from montfleet_core.suite.layout import Layout

# Builds are vetted on several threads. They could not compute at once anyway, so one lock loses nothing.
_WRITING = Lock()


@dataclass(frozen=True, eq=False)
class Sheet:
    layout: Layout
    op: Op
    rows: Sequence[Row]
    answers: Sequence[int]
    x: bytes
    y: bytes
    z: bytes

    @classmethod
    def of(cls, layout: Layout, rows: Sequence[Row], op: Op = Op.MUL) -> Self:
        _, xs, ys = zip(*rows, strict=True)
        answers = list(map(layout.product if op.is_product else partial(layout.result, op), xs, ys))
        encode = layout.for_arguments_of(op).encode
        x = encode(xs)
        return cls(layout, op, rows, answers, x, x if ys == xs else encode(ys), encode(answers))

    @cached_property
    def with_x_for_y(self) -> Self:
        return self.of(self.layout, [Row(family, x, x) for family, x, _ in self.rows], self.op)


def write_sheet(layout: Layout, limit: int, op: Op) -> Sheet:
    return Sheet.of(layout, operands(layout, limit, op), op)


_recent_sheets = lru_cache(maxsize=32)(write_sheet)  # Up to 4 MiB each.


def shared_sheet(layout: Layout, limit: int, op: Op) -> Sheet:
    with _WRITING:
        return _recent_sheets(layout, limit, op)
