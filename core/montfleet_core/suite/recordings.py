"""Operands that a user recorded from a prover, read from a CSV file."""

import csv
import io
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints

from montfleet_core.errors import UserError
from montfleet_core.model import Label, Model
from montfleet_core.suite import fields

MAX_FILE_BYTES = 64 * 2**20
MAX_PAIRS = 1024  # As many as a batch draws on. A longer file is sampled evenly.
_MAX_DIGITS = 700  # More than any modulus has, in decimal.

_PREFIXED, _DECIMAL, _BARE_HEX = (re.compile(pattern) for pattern in ("0x[0-9a-f]+", "[0-9]+", "[0-9a-f]+"))
# A spreadsheet keeps about 15 digits, and shows the rest as an exponent or as zeros.
_ROUNDED = re.compile(r"[0-9]+([.,][0-9]+)?e[+-][0-9]+|[0-9]+[.,][0-9]+(e[0-9]+)?|(?=.{24})[1-9][0-9]{10,15}[1-9]0+")

Hex = Annotated[str, StringConstraints(pattern=r"^0x[0-9a-f]{1,600}$")]


class Recording(Model):
    name: Label = "operands"
    pairs: tuple[tuple[Hex, Hex], ...] = Field(min_length=1, max_length=MAX_PAIRS)
    # The file's largest value may not be among the pairs, and must be in range all the same.
    largest: Hex = "0x0"
    largest_line: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        rows = _read_rows(path)
        is_hex = _has_bare_hex([cell for cells in rows.values() for cell in cells])
        pairs = {
            line: [_number(f"{path}, line {line}", cell, is_hex) for cell in cells] for line, cells in rows.items()
        }
        largest, line = max((max(pair), line) for line, pair in pairs.items())
        ordered, count = list(pairs.values()), min(len(pairs), MAX_PAIRS)
        sample = (ordered[index * len(ordered) // count] for index in range(count))
        return cls(
            name=path.name, pairs=tuple((hex(x), hex(y)) for x, y in sample), largest=hex(largest), largest_line=line
        )

    def check_range(self, field: fields.Field) -> None:
        places = {f"line {self.largest_line}": (self.largest,)} | {f"pair {n}": p for n, p in enumerate(self.pairs, 1)}
        for place, values in places.items():
            for value in values:
                if int(value, 16) >= field.modulus:
                    raise UserError(f"{self.name}, {place}: {value} is not below the modulus of {field.name}")


def _read_rows(path: Path) -> dict[int, list[str]]:
    """By line. Blank lines and a header are left out."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path}: a file of operands has at most {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig").lower()
        reader = csv.reader(
            io.StringIO(text), delimiter=next((c for c in ";\t" if c in text), ","), skipinitialspace=True
        )
        # A quote or an equals sign is how people keep a spreadsheet from rounding.
        cleaned = ((reader.line_num, [cell.strip().strip("='\"") for cell in cells]) for cells in reader)
        rows = {line: [cell for cell in cells if cell] for line, cells in cleaned if any(cells)}
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path}: not CSV in UTF-8: {error}") from None
    if rows and all(map(_is_column_name, rows[first := min(rows)])):
        del rows[first]
    if not rows:
        raise UserError(f"{path}: no operands in it")
    for line, cells in rows.items():
        if len(cells) != 2:
            raise UserError(f"{path}, line {line}: expected two values, x and y, and found {len(cells)}")
    return rows


def _is_column_name(cell: str) -> bool:
    return cell[0].isalpha() and (len(cell) < 16 or not _BARE_HEX.fullmatch(cell))


def _has_bare_hex(cells: list[str]) -> bool:
    """Whether values with no 0x are hex. One stray letter must not turn a file of decimals into other numbers."""
    bare = [cell for cell in cells if _BARE_HEX.fullmatch(cell)]
    lettered = sum(not _DECIMAL.fullmatch(cell) for cell in bare)
    is_padded = len({len(cell) for cell in bare}) == 1 and any(cell.startswith("0") for cell in bare)
    return lettered > 0 and (is_padded or 2 * lettered > len(bare))


def _number(place: str, cell: str, is_hex: bool) -> int:
    if len(cell) > _MAX_DIGITS:
        raise UserError(f"{place}: a value of {len(cell)} digits is not below any modulus")
    if _PREFIXED.fullmatch(cell) or (is_hex and _BARE_HEX.fullmatch(cell)):
        value = int(cell, 16)
    elif _ROUNDED.fullmatch(cell):
        raise UserError(f"{place}: {cell} looks rounded or formatted by a spreadsheet. Save it as text, or as 0x hex")
    elif _DECIMAL.fullmatch(cell):
        value = int(cell)
    else:
        raise UserError(f"{place}: {cell!r} is not a whole number from zero up, in decimal or hex")
    if value.bit_length() > fields.MAX_MODULUS_BITS:
        raise UserError(f"{place}: a value of {value.bit_length()} bits is not below any modulus")
    return value
