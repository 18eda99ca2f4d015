"""A sheet: the gate's operands with their answers, encoded once for all the builds that share them."""

import json
import zlib
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Lock
from typing import Self

from montfleet_agent.cache import Cache, digest
from montfleet_agent.gate.inputs import Row, operands
from montfleet_agent.gate.version import GATE_VERSION
from montfleet_core.operations import Op
from montfleet_core.suite.layout import Layout

# Builds are vetted on several threads. They could not compute at once anyway, so one lock loses nothing.
_WRITING = Lock()
_MOST_IN_MEMORY = 32  # Up to 4 MiB each.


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


_recent = OrderedDict[tuple[Layout, int, Op], Sheet]()


def shared_sheet(layout: Layout, limit: int, op: Op, cache: Cache | None = None) -> Sheet:
    """With a cache, later runs need not aim its operands again."""
    key = layout, limit, op
    with _WRITING:
        if key not in _recent:
            _recent[key] = Sheet.of(layout, _stored_operands(cache, *key), op) if cache else write_sheet(*key)
        _recent.move_to_end(key)
        if len(_recent) > _MOST_IN_MEMORY:
            _recent.popitem(last=False)
        return _recent[key]


def _stored_operands(cache: Cache, layout: Layout, limit: int, op: Op) -> list[Row]:
    key = f"operands/{digest(GATE_VERSION, repr(layout), hex(limit), op)}"
    if stored := cache.get(key):
        return list(map(Row._make, json.loads(zlib.decompress(stored))))
    rows = operands(layout, limit, op)
    cache.put(key, zlib.compress(json.dumps(rows).encode(), level=1))
    return rows
