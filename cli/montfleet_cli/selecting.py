"""Turns the options that filter into a selection."""

from pathlib import Path

from pydantic import ValidationError

from montfleet_core.errors import UserError, describe_invalid
from montfleet_core.suite.cases import GENERATED_INPUTS, Inputs
from montfleet_core.suite.recordings import Recording
from montfleet_core.suite.selection import Selection


def selection_from(inputs: list[str] | None = None, **filters: object) -> Selection:
    kinds = [each.lower() for each in inputs or () if each.lower() in GENERATED_INPUTS]
    files = [Path(each) for each in inputs or () if each.lower() not in GENERATED_INPUTS]
    if len(files) > 1:
        raise UserError("--inputs takes one file at a time")
    for file in files:
        if not file.is_file():
            raise UserError(f"--inputs: {file} is no file, and none of {', '.join(GENERATED_INPUTS)}")
        filters["operands"] = Recording.read(file)
    filters["inputs"] = kinds + [Inputs.RECORDED] * len(files)
    try:
        return Selection.model_validate({name: value for name, value in filters.items() if value is not None})
    except ValidationError as error:
        raise UserError(describe_invalid(error)) from None
