"""A sheet: the gate's operands with their answers, encoded once for all the builds that share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Self

from montfleet_agent.gate.inputs import Row, operands
from montfleet_core.operations import Op
from montfleet_core.suite.layout import Layout

# Builds are vetted on several threads. They could not compute at once anyway, so one lock loses nothing.
_WRITING = Lock()


@dataclass(frozen=True, eq=False)
class Sheet:
    rows: Sequence[Row]
    answers: Sequence[int]
    x: bytes
    y: bytes
    z: bytes

    @classmethod
    def of(cls, layout: Layout, rows: Sequence[Row]) -> Self:
        _, xs, ys = zip(*rows, strict=True)
        answers = list(map(layout.product, xs, ys))
        x = layout.encode(xs)
        return cls(rows, answers, x, x if ys == xs else layout.encode(ys), layout.encode(answers))


def write_sheet(layout: Layout, limit: int, op: Op) -> Sheet:
    return Sheet.of(layout, operands(layout, limit, op))


_recent_sheets = lru_cache(maxsize=24)(write_sheet)  # About 4 MiB each.


def shared_sheet(layout: Layout, limit: int, op: Op) -> Sheet:
    with _WRITING:
        return _recent_sheets(layout, limit, op)
