"""Reads the TOML files that users write, and blames the file and key when one is bad."""

import posixpath
import re
import tomllib
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from montfleet_core.errors import UserError, describe_invalid
from montfleet_core.model import Label, Model
from montfleet_core.suite.budget import Budget, OverBudget

MAX_KEY_PARTS = 8  # Twice what any file needs. tomllib's time and memory grow with their square.

_FILE_WORK = 150_000
_BYTE_WORK = 120
_QUOTE_WORK = 600
_SYNTAX_WORK = 4_000  # For a character outside strings and comments, which may be half of a faulty value.
# Each runs to the end of its line or file if it is never closed, so nothing is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MAX_KEY_PARTS}}}")

T = TypeVar("T")


def _relative(path: str) -> str:
    if path.startswith("/"):
        raise ValueError("give a path relative to this file, such as ../src")
    return posixpath.normpath(path.replace("\\", "/"))


RelativePath = Annotated[Label, AfterValidator(_relative)]


def _without_percent_sign(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number of percent, such as 1.5")
    return value.strip().removesuffix("%").strip() if isinstance(value, str) else value


Percent = Annotated[float, Field(ge=0.01, le=100), BeforeValidator(_without_percent_sign)]


class Table(Model):
    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {key.lower(): value for key, value in table.items()}
        if len(folded) < len(table):
            raise ValueError("a key appears twice, in different letter case")
        return folded


def read_toml(path: str, content: bytes, shape: TypeAdapter[T], budget: Budget) -> T:
    """Validators find the budget as their context."""
    try:
        return shape.validate_python(_parse(content, budget), context=budget)
    except OverBudget as error:
        raise error.at(path) from None
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start})") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid TOML: {error}") from None


def _parse(content: bytes, budget: Budget) -> dict[str, object]:
    budget.spend(_FILE_WORK + _BYTE_WORK * len(content))
    budget.spend(_QUOTE_WORK * sum(map(content.count, b"\"'#\\")))
    text = content.decode("utf-8-sig")
    syntax = _STRING_OR_COMMENT.sub("s", text)
    if _LONG_KEY.search(syntax):
        raise ValueError(f"a key has over {MAX_KEY_PARTS} dotted parts")
    budget.spend(_SYNTAX_WORK * (len(syntax) - sum(map(syntax.count, " \t\r"))))
    return tomllib.loads(text)
