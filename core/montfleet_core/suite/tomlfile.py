"""Reads the TOML files that users write, and blames the file and key when one is bad."""

import tomllib
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from montfleet_core.errors import UserError, describe_invalid

T = TypeVar("T")


def read_toml(path: str, content: bytes, shape: TypeAdapter[T]) -> T:
    try:
        return shape.validate_python(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start})") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid TOML: {error}") from None
