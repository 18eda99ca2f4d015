"""Operands that a user recorded from a prover, read from a CSV file."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints

from montfleet_core.errors import UserError, shortened
from montfleet_core.limits import limited
from montfleet_core.model import Label, Model
from montfleet_core.suite import fields

MAX_FILE_BYTES = 64 * 2**20
MAX_LINES = 2**19  # As many as fit, if values have 256 bits.
MAX_PAIRS = 1024  # As many as a batch draws on. A longer file is sampled evenly.
_MAX_DIGITS = 700  # More than any modulus has, in decimal.
_MAX_HEADING_ROWS = 20
_MAX_CELLS = 8 * MAX_LINES  # A spreadsheet may save empty columns too.
_CPU_SECONDS = 10  # The limits above bound the work already. The largest sound file must never meet this one.

_DELIMITERS = b";\t,"
_SEPARATOR_LINE = re.compile(rb'(?:\xef\xbb\xbf)?"?sep=([!#-~\t])"?[;,\t ]*(?=[\r\n])', re.IGNORECASE)  # Excel's.
_PREFIXED, _BARE_HEX = re.compile("0x[0-9a-f]+"), re.compile("[0-9a-f]+")
# A spreadsheet keeps about 15 digits, and shows the rest as an exponent or as zeros.
_ROUNDED = re.compile(r"[0-9]++([.,][0-9]++)?e[+-][0-9]+|[0-9]++[.,][0-9]+(e[0-9]+)?|(?=.{24})[1-9][0-9]{10,15}[1-9]0+")
_NUMBER_LIKE = re.compile(r"[-+]?(0x\w*|[0-9a-f][0-9a-f.,+-]*)")
_COLUMN_NAMES = ("x", "y"), ("a", "b"), ("left", "right"), ("lhs", "rhs"), ("first", "second")

Hex = Annotated[str, StringConstraints(pattern=r"^0x[0-9a-f]{1,600}$")]
_Row = tuple[int, list[str]]  # With its line.


class Recording(Model):
    name: Label = "operands"
    pairs: tuple[tuple[Hex, Hex], ...] = Field(min_length=1, max_length=MAX_PAIRS)
    # The file's largest value may not be among the pairs, and must be in range all the same.
    largest: Hex = "0x0"
    largest_line: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        return limited(str(path), partial(cls._read_in_this_process, path), _CPU_SECONDS)

    @classmethod
    def _read_in_this_process(cls, path: Path) -> Self:
        lines, cells = _read_pairs(path)
        values = _numbers(path, lines, cells)
        largest, count = max(values), min(len(lines), MAX_PAIRS)
        starts = (2 * (index * len(lines) // count) for index in range(count))
        return cls(
            name=path.name,
            pairs=tuple((hex(values[start]), hex(values[start + 1])) for start in starts),
            largest=hex(largest),
            largest_line=lines[values.index(largest) // 2],
        )

    def check_range(self, field: fields.Field) -> None:
        places = {f"line {self.largest_line}": (self.largest,)} | {f"pair {n}": p for n, p in enumerate(self.pairs, 1)}
        for place, values in places.items():
            for value in values:
                if int(value, 16) >= field.modulus:
                    raise UserError(f"{self.name}, {place}: {value} is not below the modulus of {field.name}")


def _read_pairs(path: Path) -> tuple[list[int], list[str]]:
    """The line of each pair, and x and y of each in turn."""
    rows, lines, cells = _read_rows(path), list[int](), list[str]()
    first_rows = list(islice(rows, _MAX_HEADING_ROWS))
    heading = _heading_length([row for _, row in first_rows])
    for line, row in chain(first_rows[heading:], rows):
        if len(row) != 2:
            raise UserError(f"{path}, line {line}: expected two values, x and y, and found {len(row)}")
        lines.append(line)
        cells += row
    if not lines:
        raise UserError(f"{path}: no operands in it")
    if any(_names_y_first(row) for _, row in first_rows[:heading]):
        cells[::2], cells[1::2] = cells[1::2], cells[::2]
    return lines, cells


def _read_rows(path: Path) -> Iterator[_Row]:
    """Empty cells and rows are left out."""
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1).lower()
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{path}: a file of operands has at most {MAX_FILE_BYTES >> 20} MiB")
    declared = _SEPARATOR_LINE.match(content)
    delimiter = declared[1] if declared else _delimiter_of(content)
    if max(map(content.count, b"\r\n")) > MAX_LINES or content.count(delimiter) > _MAX_CELLS:
        raise UserError(f"{path}: a file of operands has at most {MAX_LINES:,} lines of two values. Give a part of it")
    text = io.TextIOWrapper(io.BytesIO(content[declared.end() :] if declared else content), encoding="utf-8-sig")
    reader = csv.reader(text, delimiter=delimiter.decode(), skipinitialspace=True)
    try:
        for cells in reader:
            # A quote or an equals sign is how people keep a spreadsheet from rounding.
            if row := [cleaned for cell in cells if (cleaned := cell.strip().strip("='\""))]:
                yield reader.line_num, row
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path}: not CSV in UTF-8: {error}") from None


def _delimiter_of(content: bytes) -> bytes:
    """As the last lines have it, since a title may hold any."""
    for line in reversed(content[-(2**16) :].splitlines()):
        for delimiter in _DELIMITERS:
            if delimiter in line.strip():
                return bytes([delimiter])
    return b","


def _heading_length(rows: list[list[str]]) -> int:
    """How many rows are titles, or the header. A mistyped pair is never taken for one."""
    length = 0
    for number, row in enumerate(rows):
        is_header = all(map(_is_column_name, row))
        has_number = any(map(_NUMBER_LIKE.fullmatch, row))
        if is_header and (number == 0 or not has_number or _names_columns(row)):
            length = number + 1
            if _names_columns(row):
                break
        elif not has_number and (len(row) != 2 or " " in row[0]) and length == number:
            length += 1
        elif len(row) == 2 and (row[0][0].isdigit() or _NUMBER_LIKE.fullmatch(row[0])) and " " not in row[0]:
            break  # Any other row is a title only if a header follows.
    return length


def _is_column_name(cell: str) -> bool:
    return cell[0].isalpha() and (len(cell) < 16 or not _BARE_HEX.fullmatch(cell))


def _names_columns(row: list[str]) -> bool:
    return _names_y_first(row) or _names_y_first(row[::-1])


def _names_y_first(row: list[str]) -> bool:
    """As `y,x` does, and `right operand,left operand`."""
    if len(row) != 2:
        return False
    first, second = (set(re.findall("[a-z]+", cell)) for cell in row)
    return any(y in first - second and x in second - first for x, y in _COLUMN_NAMES)


def _numbers(path: Path, lines: list[int], cells: list[str]) -> list[int]:
    is_hex, values = _has_bare_hex(cells), list[int]()
    try:
        for cell in cells:
            values.append(_number(cell, is_hex))
    except ValueError as error:
        raise UserError(f"{path}, line {lines[len(values) // 2]}: {error}") from None
    return values


def _has_bare_hex(cells: list[str]) -> bool:
    """Whether values with no 0x are hex. One stray letter must not turn a file of decimals into other numbers."""
    lettered = sum(1 for cell in cells if not cell.isdigit() and _BARE_HEX.fullmatch(cell))
    bare = list(filter(_BARE_HEX.fullmatch, cells)) if lettered else []
    is_padded = len(set(map(len, bare))) == 1 and any(cell.startswith("0") for cell in bare)
    return is_padded or 2 * lettered > len(bare)


def _number(cell: str, is_hex: bool) -> int:
    if len(cell) > _MAX_DIGITS:
        raise ValueError(f"a value of {len(cell)} digits is not below any modulus")
    is_decimal = cell.isascii() and cell.encode().isdigit()
    if is_decimal and not is_hex and not cell.endswith("0"):  # The quick way, for one that cannot be rounded.
        value = int(cell)
    elif _PREFIXED.fullmatch(cell) or (is_hex and _BARE_HEX.fullmatch(cell)):
        value = int(cell, 16)
    elif _ROUNDED.fullmatch(cell):
        raise ValueError(f"{cell} looks rounded or formatted by a spreadsheet. Save it as text, or as 0x hex")
    elif is_decimal:
        value = int(cell)
    else:
        raise ValueError(f"{shortened(cell)!r} is not a whole number from zero up, in decimal or hex")
    if value.bit_length() > fields.MAX_MODULUS_BITS:
        raise ValueError(f"a value of {value.bit_length()} bits is not below any modulus")
    return value
